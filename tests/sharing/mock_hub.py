"""As much of the Hub, and of its Xet storage, as `share` meets. It listens on loopback."""

import base64
import collections
import contextlib
import http.server
import json
import mimetypes
import re
import threading
import time
from hashlib import sha1
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from huggingface_hub import constants

TOKEN = "hf_thisMustStaySecret"
NAME = "ada/digits"
SPACE = f"/api/spaces/{NAME}"
SHA = "1" * 40
SIGN = "a.b-c"
REPO = re.compile(r"(?:/api)?(?:/spaces|/models|/page)?/([^/]+/[^/]+)(.*)")
STARTERS = {
    None: [".gitattributes"],
    "gradio": [".gitattributes", "README.md"],
    "static": [".gitattributes", "README.md", "index.html", "style.css"],
}


class Repo:
    def __init__(self):
        self.files, self.sdk, self.visibility = None, None, "public"

    @property
    def private(self):
        return self.visibility != "public"

    @private.setter
    def private(self, private):
        self.visibility = "private" if private else "public"


class Hub(Repo, http.server.ThreadingHTTPServer):
    """It is the repository NAME itself, and has any others in `repos`.

    `failures` maps a path to (status, body), (status, body, headers), "drop", "drop afterwards"
    or "stall". A static Space's page is at `page(name)`.
    """

    def __init__(self):
        Repo.__init__(self)
        http.server.ThreadingHTTPServer.__init__(self, ("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.refused = collections.defaultdict(Repo, {NAME: self}), []
        self.failures, self.changes, self.xet_bytes = {}, [], 0
        self.role, self.keeps_binaries = "write", False  # otherwise they go to Xet, and are lost
        self.closed = threading.Event()

    def page(self, name=NAME):
        """If it is private, each request must end in `?__sign=SIGN`, as in Safari."""
        return f"{self.url}/page/{name}/"

    def reply(self, path, body, token):
        if path == "/api/validate-yaml":
            return 200, {}
        if "/chunks/" in path:
            return 404, {}
        if "/xorbs/" in path:
            self.xet_bytes += len(body)
            return 200, {"was_inserted": True}
        if path == "/v1/shards":
            return 200, {"result": 1}
        if not path.startswith("/api/"):
            return 404, {}
        if token != f"Bearer {TOKEN}":
            return 401, {}
        if path == "/api/whoami-v2":
            return 200, {"name": "ada", "auth": {"accessToken": {"role": self.role}}}
        if path == "/api/repos/create":
            wanted = json.loads(body)
            name = f"{wanted['organization']}/{wanted['name']}"
            repo = self.repos[name]
            repo.sdk, repo.visibility = wanted.get("sdk"), wanted["visibility"]
            repo.files = dict.fromkeys(STARTERS[repo.sdk], b"")
            return 200, {"url": f"{self.url}/spaces/{name}"}
        name, rest = REPO.match(path).groups()
        if self.repos[name].files is None:
            return 404, {}
        return 200, self.reply_for_repo(name, self.repos[name], rest, body)

    def reply_for_repo(self, name, repo, path, body):
        if path in ("", "/revision/main"):
            return {
                "id": name,
                "sha": SHA,
                "sdk": repo.sdk,
                "private": repo.private,
                "visibility": repo.visibility,
                "siblings": [{"rfilename": file} for file in repo.files],
            }
        if path == "/settings":
            repo.visibility = json.loads(body)["visibility"]
            self.changes.append(repo.visibility)
            return {}
        if "/tree/" in path:
            return [
                {"type": "file", "path": file, "size": len(data), "oid": sha1(data).hexdigest()}
                for file, data in repo.files.items()
            ]
        if "/preupload/" in path:
            files = json.loads(body)["files"]
            for file in files:
                is_binary = b"\0" in base64.b64decode(file["sample"]) and not self.keeps_binaries
                file.update(uploadMode="lfs" if is_binary else "regular", shouldIgnore=False)
            return {"files": files}
        if "/xet-write-token/" in path:
            return {"casUrl": self.url, "accessToken": "xet", "exp": int(time.time()) + 3600}
        for key, value in (entry.values() for entry in map(json.loads, body.splitlines())):
            if key == "file":
                repo.files[value["path"]] = base64.b64decode(value["content"])
            elif key == "lfsFile":
                repo.files[value["path"]] = value["oid"].encode()
            elif key == "deletedFile":
                del repo.files[value["path"]]
        sdk = re.search(rb'sdk: "(\w+)"', repo.files["README.md"])
        repo.sdk = sdk and sdk[1].decode()
        self.changes.append("commit")
        return {"commitUrl": f"{self.url}/spaces/{name}/commit/1", "commitOid": "1"}


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        hub, path = self.server, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "/resolve/" in path or path.startswith("/page/"):
            return self.download(path)
        failure = hub.failures.get(path)
        if failure == "stall":
            hub.closed.wait()
        if failure in (None, "drop afterwards"):
            status, reply = hub.reply(path, body, self.headers["Authorization"])
        if isinstance(failure, str):
            return
        status, reply, *headers = failure or (status, json.dumps(reply))
        self.send_response(status)
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        if status == 404:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        self.wfile.write(reply.encode())

    def download(self, path):
        name, rest = REPO.match(unquote(path)).groups()
        repo = self.server.repos[name]
        if path.startswith("/page/"):
            file, sign = rest[1:] or "index.html", parse_qs(urlsplit(self.path).query).get("__sign")
            is_allowed = repo.visibility != "private" or sign == [SIGN]
        else:
            file = rest.split("/", 3)[3]
            is_allowed = not repo.private or self.headers["Authorization"] == f"Bearer {TOKEN}"
        if not is_allowed or file not in (repo.files or ()):
            self.server.refused.append(path)
            return self.send_error(404)
        data = repo.files[file]
        self.send_response(200)
        headers = {
            "Content-Type": mimetypes.guess_type(file)[0] or "application/octet-stream",
            "ETag": sha1(data).hexdigest(),
            "X-Repo-Commit": SHA,
            "Content-Length": len(data),
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    do_HEAD = do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def running():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.closed.set()
            hub.shutdown()


def environment(hub, folder):
    """For a process that is logged in to this mock, and knows of no other Hub."""
    return {
        "HF_ENDPOINT": hub.url,
        "HF_TOKEN": TOKEN,
        "HF_HOME": str(folder / "hf"),
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_XET": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }


@contextlib.contextmanager
def logged_in(folder):
    """A mock that this process and its children talk to."""
    with running() as hub, pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "ENDPOINT", hub.url)
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        patch.setattr(constants, "HF_HUB_DISABLE_XET", False)
        for name, value in environment(hub, folder).items():
            patch.setenv(name, value)
        yield hub
