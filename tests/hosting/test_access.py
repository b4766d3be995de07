"""What a visitor of a public server can reach."""

import itertools

import pytest

from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.hosting.access import Offered
from mnist_app.hosting.site import Site
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from mnist_app.source.setup import Setup, make_requests
from tests.runs.making import carry_out, drawing_file, request_for

ADA = "a" * 32


@pytest.fixture
def secret(home):
    """The owner's run `Secret`, trained on their collection of the same name."""
    drawing_file(home / "collections/Secret.jsonl")
    folder = carry_out(request_for("MyModule", sources.load(["collection:Secret"]), epochs=1))
    return folder.rename(folder.with_name("Secret"))


@pytest.mark.parametrize("publish", [[], ["Secret"]])
def test_no_way_of_naming_a_runs_data_gives_a_visitor_its_examples(tmp_path, secret, publish):
    site = Site(tmp_path / "site", Offered(trainable=["Secret"]), public=True, publish=publish)
    names = ["Secret", "run:Secret", "collection:Secret", str(secret), f"run:{secret}"]
    names += ["run:../../../../home/runs/Secret", "collection:../../../../home/collections/Secret"]
    choices = [(), ("mnist",), *((name,) for name in names), *(("mnist", name) for name in names)]
    allowed = []
    for model, data, parent in itertools.product(
        ["MyModule", "run:Secret"], choices, ["", "Secret", "run:Secret", "MyModule"]
    ):
        try:
            [request] = make_requests(Setup(model, data, parent), site.access(ADA)).values()
        except UserError:
            continue
        allowed.append((model, data, parent))
        assert not request.dataset.own.labels
        assert not (request.parent and request.parent.dataset.own.labels)
    assert ("run:Secret", ("mnist",), "") in allowed


def test_the_owner_and_a_visitor_who_was_given_them_reach_the_examples(tmp_path, secret):
    given = Site(tmp_path / "site", public=True, publish=["Secret"], with_drawings=True)
    for site in (Site(tmp_path), given):
        [request] = make_requests(Setup("MyModule", ("run:Secret",)), site.access(ADA)).values()
        assert len(request.dataset.own.labels) == 15


@pytest.mark.slow
def test_a_download_is_named_after_what_it_holds(tmp_path, secret):
    downloads = Site(tmp_path).downloads
    names = [
        downloads.find(downloads.export(Shelf().find("Secret"), "pytorch", ADA, asked)).name
        for asked in (True, False)
    ]
    assert names == ["Secret-pytorch-with-my-examples.zip", "Secret-pytorch.zip"]
    assert store.dataset_of(secret).own.labels
