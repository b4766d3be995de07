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
    answers = Answers(models)
    return [
        post(site, "strokes", answers.strokes),
        post(site, "picture", answers.picture),
        post(site, "traced", answers.traced),
        post(site, "sample", Lab(models).sample),
        post(site, "collect", collecting.change),
        post(site, "collection-upload", collecting.upload),
    ]
