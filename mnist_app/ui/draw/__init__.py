"""The pad's own routes, which carry strokes and pictures. All else goes by Gradio's events."""

from starlette.routing import Route

from mnist_app.hosting.site import Site
from mnist_app.runs.classifier import Predictor
from mnist_app.ui.draw import collecting
from mnist_app.ui.draw.answers import Answers
from mnist_app.ui.draw.lab import Lab
from mnist_app.ui.draw.models import Models
from mnist_app.ui.routes import post


def routes(site: Site, live: Predictor | None = None) -> list[Route]:
    """`live` is a model that has no run folder, to offer beside the runs."""
    models = Models(live)
    answers, lab = Answers(models), Lab(models)
    return [
        post(site, "strokes", answers.strokes),
        post(site, "picture", answers.picture),
        post(site, "traced", answers.traced),
        post(site, "image", answers.image),
        post(site, "sample", lab.sample),
        post(site, "inside", lab.inside),
        post(site, "alike", lab.alike),
        post(site, "class-names", collecting.class_names),
        post(site, "collect", collecting.change),
        post(site, "collection-upload", collecting.upload),
        post(site, "undo-of", collecting.undo_of),
    ]
