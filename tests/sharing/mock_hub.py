"""As much of the Hub, and of its Xet storage, as `share` meets. It listens on loopback."""

import base64
import contextlib
import http.server
import json
import re
import threading
import time
from hashlib import sha1

TOKEN = "hf_thisMustStaySecret"
NAME = "ada/digits"
SPACE = f"/api/spaces/{NAME}"
SHA = "1" * 40
STARTERS = {
    None: [".gitattributes"],
    "gradio": [".gitattributes", "README.md"],
    "static": [".gitattributes", "README.md", "index.html", "style.css"],
}


class Hub(http.server.ThreadingHTTPServer):
    """`failures` maps a path to (status, body), "drop", "drop afterwards" or "stall"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.sdk, self.private = None, None, False
        self.failures, self.changes, self.xet_bytes = {}, [], 0
        self.role, self.keeps_binaries = "write", False  # otherwise they go to Xet, and are lost
        self.closed = threading.Event()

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
            self.sdk, self.private = wanted.get("sdk"), wanted["visibility"] == "private"
            self.files = dict.fromkeys(STARTERS[self.sdk], b"")
            return 200, {"url": f"{self.url}/spaces/{NAME}"}
        return (404, {}) if self.files is None else (200, self.reply_for_space(path, body))

    def reply_for_space(self, path, body):
        if path.removesuffix("/revision/main") in (SPACE, f"/api/models/{NAME}"):
            siblings = [{"rfilename": name} for name in self.files]
            return {
                "id": NAME,
                "sha": SHA,
                "sdk": self.sdk,
                "private": self.private,
                "siblings": siblings,
            }
        if path.endswith("/settings"):
            self.changes.append(json.loads(body)["visibility"])
            self.private = self.changes[-1] == "private"
            return {}
        if "/tree/" in path:
            return [
                {"type": "file", "path": name, "size": len(data), "oid": sha1(data).hexdigest()}
                for name, data in self.files.items()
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
                self.files[value["path"]] = base64.b64decode(value["content"])
            elif key == "lfsFile":
                self.files[value["path"]] = value["oid"].encode()
            elif key == "deletedFile":
                del self.files[value["path"]]
        sdk = re.search(rb'sdk: "(\w+)"', self.files["README.md"])
        self.sdk = sdk and sdk[1].decode()
        self.changes.append("commit")
        return {"commitUrl": f"{self.url}/spaces/{NAME}/commit/1", "commitOid": "1"}


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        hub, path = self.server, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "/resolve/" in path:
            return self.download(hub.files[path.split("/", 5)[5]])
        failure = hub.failures.get(path)
        if failure == "stall":
            hub.closed.wait()
        if failure in (None, "drop afterwards"):
            status, reply = hub.reply(path, body, self.headers["Authorization"])
        if isinstance(failure, str):
            return
        status, reply = failure or (status, json.dumps(reply))
        self.send_response(status)
        if status == 404:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        self.wfile.write(reply.encode())

    def download(self, data):
        self.send_response(200)
        headers = {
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
