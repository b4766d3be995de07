"""The real `share` command and huggingface_hub client, against a small mock of the Hub."""

import base64
import http.server
import json
import threading

import pytest

TOKEN = "hf_thisMustStaySecret"
SPACE = "/api/spaces/ada/digits"


class Hub(http.server.BaseHTTPRequestHandler):
    def answer(self):
        hub, path = self.server, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = 200, {}
        if path in hub.failures:
            status = hub.failures[path]
            if status is None:
                return self.connection.close()
        elif path == "/api/validate-yaml":
            pass
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            status = 401
        elif path == "/api/repos/create":
            hub.files, hub.settings = {}, json.loads(body)
            reply = {"url": f"{hub.url}/spaces/ada/digits"}
        elif path.startswith(SPACE) and hub.files is None:
            status = 404
        elif path == SPACE:
            reply = {"id": "ada/digits", "siblings": [{"rfilename": name} for name in hub.files]}
        elif path == f"{SPACE}/settings":
            hub.settings = json.loads(body)
        elif "/tree/" in path:
            reply = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in hub.files]
        elif "/preupload/" in path:
            plain = {"uploadMode": "regular", "shouldIgnore": False}
            reply = {"files": [file | plain for file in json.loads(body)["files"]]}
        elif "/commit/" in path:
            for entry in map(json.loads, body.splitlines()):
                if entry["key"] == "file":
                    hub.files[entry["value"]["path"]] = base64.b64decode(entry["value"]["content"])
                elif entry["key"] == "deletedFile":
                    del hub.files[entry["value"]["path"]]
            reply = {"commitUrl": f"{hub.url}/spaces/ada/digits/commit/1", "commitOid": "1"}
        self.send_response(status)
        if status == 404:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.url, hub.files, hub.failures = f"http://127.0.0.1:{hub.server_port}", None, {}
        settings = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": str(tmp_path)}
        for name, value in {**settings, "HF_HUB_DISABLE_XET": "1"}.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def share(cli, hub):
    def share(*flags, name="ada/digits", typed=""):
        result = cli("share", "MyModule", name, *flags, typed=typed)
        assert TOKEN not in result.stdout + result.stderr + str(hub.files)
        assert "Traceback" not in result.stderr
        return result

    return share


def test_it_lists_asks_creates_and_then_updates(hub, share):
    declined = share(typed="n\n")
    assert "checkpoints/MyModule/source/my_module.py" in declined.stderr
    assert declined.returncode == 1 and hub.files is None

    assert share(typed="y\n").json == [{"url": f"{hub.url}/spaces/ada/digits"}]
    assert hub.settings["sdk"] == "gradio" and "app.py" in hub.files

    assert share("--static", "--private", "--yes").returncode == 0
    assert "model.onnx" in hub.files and "app.py" not in hub.files
    assert "private" in json.dumps(hub.settings)


def test_someone_elses_space_needs_overwrite(hub, share):
    hub.files = {"theirs.py": b""}
    assert "--overwrite" in share("--yes").stderr and list(hub.files) == ["theirs.py"]
    assert share("--yes", "--overwrite").returncode == 0 and "theirs.py" not in hub.files


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/whoami-v2", 401, "hf auth login"),
        ("/api/repos/create", 402, "--static"),
        ("/api/repos/create", 403, "--static"),
        (f"{SPACE}/commit/main", None, "connection"),
    ],
)
def test_refusals_and_a_dropped_connection_are_explained(hub, share, path, status, cause):
    hub.failures[path] = status
    result = share("--yes")
    assert result.returncode == 1 and cause in result.stderr.splitlines()[-1]


def test_a_bad_name_or_no_login_stops_before_any_upload(hub, share, monkeypatch):
    assert "USER/NAME" in share("--yes", name="my digits").stderr
    monkeypatch.delenv("HF_TOKEN")
    assert "not logged in" in share("--yes").stderr and hub.files is None
