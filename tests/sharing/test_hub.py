"""The real huggingface_hub client, against a mock of the Hub."""

import hashlib
import json
import subprocess
import sys

import pytest
from huggingface_hub import ModelCard
from torch import nn

import mnist_app
from mnist_app.errors import UserError
from mnist_app.hosting.uploads import Upload
from mnist_app.paths import bundled
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import hub as publishing
from mnist_app.sharing.exports import MANIFEST
from tests.sharing.mock_hub import NAME, SPACE, TOKEN

KINDS = {None: None, True: "static", False: "space"}
COMMIT = f"{SPACE}/commit/main"
BAD_README = json.dumps({"errors": [{"message": f"no such SDK for {TOKEN}"}]})
LOGIN_PAGE = "<html>Log in to the Wi-Fi</html>"


@pytest.fixture
def share(hub, tmp_path):
    """Plan and publish a tiny export."""

    def share(static=None, private=None, overwrite=False, name=NAME):
        plan = publishing.plan(name, KINDS[static], private, overwrite)
        sdk, main = ("static", "index.html") if plan.kind == "static" else ("gradio", "app.py")
        files = {"README.md": f'---\nsdk: "{sdk}"\n---', main: "text", MANIFEST: "{}"}
        for path, text in files.items():
            (tmp_path / path).write_text(text)
        publishing.publish(plan, tmp_path, list(files))
        return plan

    return share


@pytest.mark.slow
def test_the_command_lists_asks_and_uploads_by_the_clients_default_path(hub, cli):
    declined = cli("share", "MyModule", NAME, "--gradio", typed="n\n")
    assert "checkpoints/MyModule/source/my_module.py" in declined.stderr
    assert declined.returncode == 1 and hub.files is None

    agreed = cli("share", "MyModule", NAME, "--gradio", "--private", typed="y\n")
    assert agreed.json == [{"url": f"{hub.url}/spaces/{NAME}"}], agreed.stderr
    assert (hub.sdk, hub.private, hub.changes) == ("gradio", True, ["commit"])
    weights = "checkpoints/MyModule/weights.safetensors"
    mnist = "assets/mnist/train-images-idx3-ubyte.gz"
    assert hub.files[mnist].decode() == hashlib.sha256(bundled(mnist).read_bytes()).hexdigest()
    assert weights in hub.files and hub.xet_bytes > 10**7
    assert TOKEN not in agreed.stdout + agreed.stderr + str(hub.files)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("private", [True, False])
def test_sharing_again_keeps_kind_and_visibility(hub, share, static, private):
    share(static, private)
    share()
    assert (hub.sdk == "static", hub.private) == (static, private)
    assert hub.changes == ["commit", "commit"]


def test_a_change_of_visibility_never_shows_files_that_were_meant_to_be_private(hub, share):
    share(static=True)
    share(private=True)
    plan = share(static=False, private=False)
    assert hub.changes == ["commit", "private", "commit", "commit", "public"]
    assert set(hub.files) == {".gitattributes", "README.md", "app.py", MANIFEST}
    assert "every earlier version" in plan.describe([])


@pytest.mark.parametrize(
    ("private", "changes", "words"),
    [
        (True, ["private", "commit"], "will be private"),
        (False, ["commit", "public"], "every earlier version"),
        (None, ["commit"], "anyone can open its page"),
    ],
)
def test_a_protected_space_becomes_what_was_asked_for(hub, share, private, changes, words):
    share(static=True)
    hub.visibility, hub.changes = "protected", []
    assert words in share(private=private).describe([])
    assert hub.changes == changes


def test_nothing_goes_to_a_space_that_was_made_public_after_the_question(hub, share, tmp_path):
    share(static=True, private=True)
    plan = publishing.plan(NAME, None, None, False)
    hub.visibility, hub.changes = "public", []
    with pytest.raises(UserError, match="has become public"):
        publishing.publish(plan, tmp_path, ["README.md"])
    assert hub.changes == []


@pytest.mark.parametrize("files", [["theirs.py"], ["README.md", "index.html"]])
def test_a_space_made_elsewhere_needs_overwrite(hub, share, files):
    hub.files = dict.fromkeys(files, b"theirs")
    with pytest.raises(UserError, match="--overwrite"):
        share()
    assert hub.changes == []
    share(overwrite=True)
    assert b"theirs" not in hub.files.values()


def test_an_unfinished_upload_is_no_leave_to_replace_later_work(hub, share):
    hub.failures = {COMMIT: "drop"}
    with pytest.raises(UserError, match="try again"):
        share(static=True)
    hub.failures, hub.files["theirs.py"] = {}, b"theirs"
    with pytest.raises(UserError, match="--overwrite"):
        share()


def test_the_question_says_when_examples_go_along():
    plan = publishing.Plan(NAME, "model")
    assert "your own examples" in plan.describe([f"data/{store.EXAMPLES}"])
    assert "examples" not in plan.describe([store.WEIGHTS])


@pytest.mark.parametrize(
    ("path", "failure"), [("/api/repos/create", "drop afterwards"), (COMMIT, "drop")]
)
def test_a_dropped_connection_can_simply_be_retried(hub, share, path, failure):
    hub.failures = {path: failure}
    with pytest.raises(UserError, match="try again"):
        share(static=True)
    hub.failures = {}
    share()
    assert set(hub.files) == {".gitattributes", "README.md", "index.html", MANIFEST}


@pytest.mark.parametrize(
    ("path", "failure", "cause"),
    [
        ("/api/whoami-v2", (401, "{}"), "hf auth login"),
        ("/api/repos/create", (402, "{}"), "--static"),
        ("/api/repos/create", (403, "{}"), "--static"),
        ("/api/validate-yaml", (400, BAD_README), "README.*SDK"),
        ("/api/validate-yaml", (502, LOGIN_PAGE), "proxy"),
        ("/api/whoami-v2", (200, LOGIN_PAGE), "proxy"),
        (SPACE, (200, "[]"), "proxy"),
        (COMMIT, (200, LOGIN_PAGE), "proxy"),
        (COMMIT, (500, f"you sent {TOKEN}"), "error 500"),
        (COMMIT, (403, '{"error": "Storage limit reached"}'), r'says: "Storage limit reached" A'),
        ("/api/repos/create", (403, "", {"X-Error-Message": "Confirm your email"}), "Confirm your"),
        ("/api/repos/create", (400, '{"error": "No such SDK"}'), 'rejected ada/digits. It.*SDK"$'),
        ("/api/repos/create", (400, "{}"), "Check the name"),
        ("/api/repos/create", (429, "{}", {"Retry-After": "90"}), "again in 90 seconds"),
        ("/api/repos/create", (429, "{}", {"RateLimit": '"api";r=0;t=55'}), "again in 55 seconds"),
        ("/api/whoami-v2", (429, "{}", {"Retry-After": "7"}), "again in 7 seconds"),
        (SPACE, (429, "{}"), "too many requests from you. Try again later"),
    ],
)
def test_refusals_and_odd_replies_are_explained(hub, share, path, failure, cause):
    hub.failures = {path: failure}
    with pytest.raises(UserError, match=cause) as raised:
        share(static=False)
    assert TOKEN not in str(raised.value)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/api/whoami-v2", SPACE, "/api/repos/create", COMMIT])
def test_a_hub_that_never_answers_is_given_up(hub, share, monkeypatch, path):
    monkeypatch.setattr(publishing, "TIMEOUT", 1)
    monkeypatch.setattr(publishing, "UPLOAD_TIMEOUT", 1)
    hub.failures = {path: "stall"}
    with pytest.raises(UserError, match="did not answer"):
        share()


@pytest.mark.slow
def test_an_upload_that_stalls_in_native_code_is_given_up(hub, tmp_path):
    (tmp_path / "weights").write_bytes(bytes(range(256)))
    hub.failures = {"/v1/shards": "stall"}
    script = (
        "from pathlib import Path; from mnist_app.sharing import hub; hub.UPLOAD_TIMEOUT = 2;"
        f"hub.publish(hub.Plan({NAME!r}, 'static'), Path({str(tmp_path)!r}), ['weights'])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert result.returncode == 1 and b"did not answer" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("step", ["preupload", "xet-write-token"])
def test_the_reason_for_refusing_a_binary_file_is_kept(hub, tmp_path, step):
    (tmp_path / "weights").write_bytes(bytes(range(256)))
    hub.failures = {f"{SPACE}/{step}/main": (403, '{"error": "Storage limit reached"}')}
    with pytest.raises(UserError, match="Storage limit reached"):
        publishing.publish(publishing.plan(NAME, None, None, False), tmp_path, ["weights"])


def test_a_bad_name_or_no_login_stops_before_any_upload(hub, share, monkeypatch):
    for name in ("my digits", "ada/digits.git"):
        with pytest.raises(UserError, match="USER/NAME"):
            share(name=name)
    monkeypatch.setattr(publishing, "get_token", lambda: None)
    with pytest.raises(UserError, match=r"not logged in.*hf auth login"):
        share()
    monkeypatch.setattr(publishing, "is_notebook", lambda: True)
    with pytest.raises(UserError, match=r"not logged in.*huggingface_hub.login\(.*new cell"):
        share()
    assert hub.files is None


def test_a_new_space_is_static_and_a_read_only_token_stops_before_any_work(hub, share):
    hub.role = "read"
    with pytest.raises(UserError, match="may only read"):
        share()
    hub.role, hub.failures["/api/repos/create"] = "write", (409, "{}")
    with pytest.raises(UserError, match="is taken"):
        share()
    hub.failures.clear()
    assert share().kind == hub.sdk == "static"


@pytest.mark.slow
def test_the_lines_on_a_models_card_load_it_without_this_package(hub, tmp_path):
    hub.keeps_binaries = True
    upload = Upload(shipped()["Convolutional"], publishing.plan(NAME, "model", None, False), False)
    assert "new model repository" in upload.description and hub.files is None
    assert upload.send() == f"{hub.url}/{NAME}"
    assert {"model.onnx", "weights.safetensors", "convolutional.py"} <= hub.files.keys()

    card = ModelCard(hub.files["README.md"].decode())
    score = store.read(shipped()["Convolutional"]).test_accuracy
    assert card.data.eval_results[0].metric_value == score
    lines = card.text.partition("```python")[2].partition("```")[0]
    command = [sys.executable, "-c", "import sys; sys.modules['mnist_app'] = None" + lines]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == "1"


@pytest.mark.slow
def test_a_live_model_is_shared_from_python_after_a_yes(hub, monkeypatch, capsys):
    model = store.rebuild(shipped()["MyModule"]).module
    model = nn.Sequential(nn.Flatten(), model.fc1, nn.ReLU(), model.fc2)
    monkeypatch.setattr("builtins.input", lambda question: "n")
    with pytest.raises(UserError, match="Nothing was uploaded"):
        mnist_app.share(model, NAME, kind="model")
    assert hub.files is None and "anyone can download" in capsys.readouterr().out
    assert mnist_app.share("Sequential-1", NAME, kind="model", yes=True) == f"{hub.url}/{NAME}"
    assert b"92.3" in hub.files["README.md"] and b"nn.Flatten" in hub.files["model.py"]
