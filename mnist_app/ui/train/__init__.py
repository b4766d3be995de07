"""The Train tab's side of the server."""

from starlette.routing import Route

from mnist_app.hosting.site import Site
from mnist_app.ui.routes import post
from mnist_app.ui.train import actions, state


def routes(site: Site) -> list[Route]:
    handlers = {
        "state": state.state,
        "start": actions.start,
        "stop": actions.stop,
        "delete": actions.delete,
        "export": actions.export,
        "settings": actions.settings,
        "table": actions.table,
    }
    return [post(site, f"train/{name}", handler) for name, handler in handlers.items()]
