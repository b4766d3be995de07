"""Create or update a Space or a model repository, with the person's own Hugging Face login.

huggingface_hub finds and sends the token itself. Errors are put in our own words, in case one
repeats a request's headers.
"""

import contextlib
import multiprocessing.pool
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    get_session,
    get_token,
)
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

from mnist_app import paths
from mnist_app.errors import UserError
from mnist_app.runs.store import EXAMPLES
from mnist_app.sharing.exports import MANIFEST

try:
    from huggingface_hub.utils import httpx  # the HTTP library that it uses
except ImportError:  # Colab's is older, and uses httpx itself
    import httpx  # type: ignore[no-redef]

PART = r"[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*"
STARTER_FILES = {".gitattributes", "README.md", "index.html", "style.css"}  # in a new Space
TIMEOUT = 20  # seconds of silence; the client's own default is to wait for ever
UPLOAD_TIMEOUT = 60  # the Hub may take this long over a commit
SLOWEST_UPLOAD = 20_000  # bytes a second
LOG_IN = "Run `hf auth login` with a token that may write, then try again."
AGAIN = "Check your network and try again."


TITLES = {"static": "static Space", "space": "Gradio Space", "model": "model repository"}


@dataclass(frozen=True)
class Plan:
    name: str  # USER/NAME
    kind: str  # one of TITLES
    private: bool = False
    was_private: bool | None = None  # None if it does not exist yet

    @property
    def repo_type(self) -> str:
        return "model" if self.kind == "model" else "space"

    def describe(self, files: list[str]) -> str:
        examples = ", and your own examples" * any(path.endswith(EXAMPLES) for path in files)
        action = "go to the new" if self.was_private is None else "replace everything in the"
        who = "private" if self.private else "public, so anyone can download them"
        if self.was_private and not self.private:
            who += ", and every earlier version in its history"
        return "\n".join(
            [
                *(f"  {path}" for path in files),
                f"These files, with the module's source and weights{examples}, will {action} "
                f"{TITLES[self.kind]} {self.name}.",
                f"It will be {who}.",
            ]
        )


def plan(name: str, kind: str | None, private: bool | None, overwrite: bool) -> Plan:
    """Check all that can be checked before anything is uploaded. None keeps what a Space has."""
    if not re.fullmatch(f"{PART}/{PART}", name) or len(name) > 96 or name.endswith(".git"):
        raise UserError(
            "A name on Hugging Face is USER/NAME, in letters and digits with single dashes, dots "
            "or underscores between them."
        )
    if get_token() is None:
        raise UserError(f"You are not logged in to Hugging Face. {LOG_IN}")
    new = Plan(name, kind or "static", bool(private))
    with _talking(new, TIMEOUT) as api:
        token = api.whoami().get("auth", {}).get("accessToken", {})
        try:
            existing: Any = api.repo_info(name, repo_type=new.repo_type, timeout=TIMEOUT)
        except RepositoryNotFoundError:
            existing = None
    if token.get("role") == "read":
        raise UserError(f"Your Hugging Face token may only read. {LOG_IN}")
    if existing is None:
        return new

    files = {file.rfilename for file in existing.siblings or []}
    is_ours = MANIFEST in files or (_begun(new).exists() and files <= STARTER_FILES)
    if not is_ours and not overwrite:
        raise UserError(
            f"{name} exists and was not made by mnist-app. Choose another name, "
            "or use `mnist-app share --overwrite` to replace its files."
        )
    return Plan(
        name,
        kind or ("static" if getattr(existing, "sdk", None) == "static" else "space"),
        private=bool(existing.private) if private is None else private,
        was_private=bool(existing.private),
    )


def publish(plan: Plan, folder: Path, files: list[str]) -> str:
    """Replace the files in one commit, so whole or not at all. Returns the address."""
    name, repo_type, note = plan.name, plan.repo_type, _begun(plan)
    with _talking(plan, TIMEOUT) as api:
        if plan.was_private is None:
            with contextlib.suppress(OSError):  # without the note, a retry needs --overwrite
                note.parent.mkdir(parents=True, exist_ok=True)
                note.touch()
            sdk = {"static": "static", "space": "gradio"}.get(plan.kind)
            api.create_repo(name, repo_type=repo_type, space_sdk=sdk, private=plan.private)
        elif plan.private and not plan.was_private:  # before the new files arrive
            api.update_repo_settings(name, repo_type=repo_type, private=True)
        stale = set(api.list_repo_files(name, repo_type=repo_type)) - {*files, ".gitattributes"}

    with _talking(plan, UPLOAD_TIMEOUT) as api:
        changes = [
            *(CommitOperationDelete(path) for path in sorted(stale)),
            *(CommitOperationAdd(path, folder / path) for path in files),
        ]
        options = {"repo_type": repo_type, "commit_message": "Publish from mnist-app"}
        size = sum((folder / path).stat().st_size for path in files)
        # Binary files go through native code that heeds no timeout, so we wait from outside it.
        with multiprocessing.pool.ThreadPool(1) as pool:
            upload = pool.apply_async(api.create_commit, (name, changes), options)
            upload.get(UPLOAD_TIMEOUT + size / SLOWEST_UPLOAD)
        if plan.was_private and not plan.private:  # after the old files have gone
            api.update_repo_settings(name, repo_type=repo_type, private=False)
    with contextlib.suppress(OSError):
        note.unlink()
    return f"{api.endpoint}/{'spaces/' * (repo_type == 'space')}{name}"


def _begun(plan: Plan) -> Path:
    """A note that we asked for it. Until our files arrive, nothing on the Hub says so."""
    return paths.home() / f"unfinished-{plan.repo_type}s" / plan.name.replace("/", "--")


@contextlib.contextmanager
def _talking(plan: Plan, timeout: float) -> Iterator[HfApi]:
    get_session().timeout = timeout
    try:
        yield HfApi()
    except Exception as error:  # the client raises whatever an odd reply leads it to
        raise UserError(_explain(error, plan)) from None


def _explain(error: Exception, plan: Plan) -> str:
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        free = " A Gradio Space needs a paid plan; a static one (--static) is free."
        free = free if plan.kind == "space" else ""
        return {
            400: f"Hugging Face rejected {plan.name}. Check the name.",
            401: f"Hugging Face did not accept your login. {LOG_IN}",
            402: f"Your plan does not allow this Space.{free}",
            409: f"The name {plan.name} is taken. Choose another.",
            403: f"You may not write to {plan.name}. Check the user name and your token.{free}",
        }.get(status, f"Hugging Face answered with error {status}. Try again later.")
    if isinstance(error, ValueError) and isinstance(error.__cause__, HfHubHTTPError):
        reasons = " ".join(str(error).replace(str(get_token()), "…").split())[:300]
        return f"Hugging Face rejected the README, so nothing was uploaded: {reasons}"
    if isinstance(error, httpx.TimeoutException | multiprocessing.TimeoutError):
        return f"Hugging Face did not answer in time. {AGAIN}"
    if isinstance(error, httpx.TransportError | OSError | RuntimeError):
        return f"The connection to Hugging Face failed. {AGAIN}"
    return f"The reply made no sense; a proxy or a Wi-Fi login page may be in the way. {AGAIN}"
