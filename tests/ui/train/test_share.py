from dataclasses import replace
from types import SimpleNamespace

import pytest

from mnist_app.errors import UserError
from mnist_app.hosting import uploads
from mnist_app.ui.train.share import Shares


@pytest.fixture
def sent(monkeypatch):
    """What was uploaded. Nothing is exported, and no Hub is asked."""
    sent = []

    def upload(*asked):
        return SimpleNamespace(description="<files>", send=lambda: sent.append(asked) or "there")

    monkeypatch.setattr(uploads, "Upload", upload)
    monkeypatch.setattr(uploads.hub, "plan", lambda *asked, overwrite: asked)
    return sent


@pytest.fixture
def fields(copy_run):
    return [copy_run("MyModule", "mine"), "me/digits", "", False, True]


def test_what_was_described_is_uploaded_once(caller, fields, sent, home):
    shares = Shares()
    offer = shares.prepare_share(caller, *fields)
    assert "&lt;files&gt;" in offer["description"] and not sent
    with pytest.raises(UserError, match="Only the owner"):
        shares.upload_share(replace(caller, key=""), offer, *fields)
    assert "mine is at" in shares.upload_share(caller, offer, *fields)
    with pytest.raises(UserError, match="nothing was uploaded"):
        shares.upload_share(caller, offer, *fields)
    assert sent == [(home / "runs/mine", ("me/digits", None, None), True)]


@pytest.mark.parametrize(
    "place, now", list(enumerate([{"name": "MyModule"}, "me/other", "model", True, False]))
)
def test_upload_is_refused_if_any_field_has_changed(caller, fields, sent, place, now):
    shares = Shares()
    offer = shares.prepare_share(caller, *fields)
    fields[place] = now
    with pytest.raises(UserError, match="nothing was uploaded"):
        shares.upload_share(caller, offer, *fields)
    assert not sent


def test_a_deleted_run_is_not_uploaded_for_its_namesake(caller, fields, sent, copy_run):
    shares = Shares()
    offer = shares.prepare_share(caller, *fields)
    copy_run("QuickNet", "mine")
    with pytest.raises(UserError, match="That run is gone"):
        shares.upload_share(caller, offer, *fields)
    assert not sent
