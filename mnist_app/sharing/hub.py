"""Create or update a Space with the person's own Hugging Face login.

huggingface_hub finds and sends the token itself. Errors are put in our own words, in case one
repeats a request's headers.
"""

import contextlib
import multiprocessing.pool
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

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
AGAIN = "Check your network and run the command again."


@dataclass(frozen=True)
class Plan:
    space: str
    static: bool
    private: bool
    was_private: bool | None = None  # None if there is no such Space yet

    def describe(self, files: list[str], with_drawings: bool) -> str:
        contents = "weights" if self.static else "source and weights"
        if with_drawings and not self.static:
            contents += " and your own examples"
        action = "go to the new" if self.was_private is None else "replace everything in the"
        kind = "static" if self.static else "Gradio"
        who = "private" if self.private else "public, so anyone can download them"
        if self.was_private and not self.private:
            who += ", and every earlier version in its history"
        return "\n".join(
            [
                *(f"  {path}" for path in files),
                f"These files, with the module's {contents}, will {action} {kind} Space "
                f"{self.space}.",
                f"The Space will be {who}.",
            ]
        )


def plan(space: str, static: bool | None, private: bool | None, overwrite: bool) -> Plan:
    """Check all that can be checked before anything is uploaded. None keeps what the Space has."""
    if not re.fullmatch(f"{PART}/{PART}", space) or len(space) > 96 or space.endswith(".git"):
        raise UserError(
            "A Space's name is USER/NAME, in letters and digits with single dashes, dots or "
            "underscores between them."
        )
    if get_token() is None:
        raise UserError(f"You are not logged in to Hugging Face. {LOG_IN}")
    with _talking(space, bool(static), TIMEOUT) as api:
        api.whoami()
        try:
            existing = api.space_info(space, timeout=TIMEOUT)
        except RepositoryNotFoundError:
            return Plan(space, bool(static), bool(private))

    files = {file.rfilename for file in existing.siblings or []}
    is_ours = MANIFEST in files or (_begun(space).exists() and files <= STARTER_FILES)
    if not is_ours and not overwrite:
        raise UserError(
            f"The Space {space} exists and was not made by mnist-app. Choose another name, "
            "or pass --overwrite to replace its files."
        )
    return Plan(
        space,
        static=existing.sdk == "static" if static is None else static,
        private=bool(existing.private) if private is None else private,
        was_private=bool(existing.private),
    )


def publish(plan: Plan, folder: Path, files: list[str]) -> str:
    """Replace the Space's files in one commit, so whole or not at all. Returns its address."""
    space, note = plan.space, _begun(plan.space)
    with _talking(space, plan.static, TIMEOUT) as api:
        if plan.was_private is None:
            with contextlib.suppress(OSError):  # without the note, a retry needs --overwrite
                note.parent.mkdir(parents=True, exist_ok=True)
                note.touch()
            sdk = "static" if plan.static else "gradio"
            api.create_repo(space, repo_type="space", space_sdk=sdk, private=plan.private)
        elif plan.private and not plan.was_private:  # before the new files arrive
            api.update_repo_settings(space, repo_type="space", private=True)
        stale = set(api.list_repo_files(space, repo_type="space")) - {*files, ".gitattributes"}

    with _talking(space, plan.static, UPLOAD_TIMEOUT) as api:
        changes = [
            *(CommitOperationDelete(path) for path in sorted(stale)),
            *(CommitOperationAdd(path, folder / path) for path in files),
        ]
        options = {"repo_type": "space", "commit_message": "Publish from mnist-app"}
        size = sum((folder / path).stat().st_size for path in files)
        # Binary files go through native code that heeds no timeout, so we wait from outside it.
        with multiprocessing.pool.ThreadPool(1) as pool:
            upload = pool.apply_async(api.create_commit, (space, changes), options)
            upload.get(UPLOAD_TIMEOUT + size / SLOWEST_UPLOAD)
        if plan.was_private and not plan.private:  # after the old files have gone
            api.update_repo_settings(space, repo_type="space", private=False)
    with contextlib.suppress(OSError):
        note.unlink()
    return f"{api.endpoint}/spaces/{space}"


def _begun(space: str) -> Path:
    """A note that we asked for this Space. Until our files arrive, nothing on the Hub says so."""
    return paths.home() / "unfinished-spaces" / space.replace("/", "--")


@contextlib.contextmanager
def _talking(space: str, static: bool, timeout: float) -> Iterator[HfApi]:
    get_session().timeout = timeout
    try:
        yield HfApi()
    except Exception as error:  # the client raises whatever an odd reply leads it to
        raise UserError(_explain(error, space, static)) from None


def _explain(error: Exception, space: str, static: bool) -> str:
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        free = " A Gradio Space needs a paid plan; --static shares a drawing page for free."
        free = "" if static else free
        return {
            400: f"Hugging Face rejected {space}. Check the name.",
            401: f"Hugging Face did not accept your login. {LOG_IN}",
            402: f"Your plan does not allow this Space.{free}",
            403: f"You may not write to {space}. Check the user name and your token.{free}",
        }.get(status, f"Hugging Face answered with error {status}. Try again later.")
    if isinstance(error, ValueError) and isinstance(error.__cause__, HfHubHTTPError):
        reasons = " ".join(str(error).replace(str(get_token()), "…").split())[:300]
        return f"Hugging Face rejected the Space's README, so nothing was uploaded: {reasons}"
    if isinstance(error, httpx.TimeoutException | multiprocessing.TimeoutError):
        return f"Hugging Face did not answer in time. {AGAIN}"
    if isinstance(error, httpx.TransportError | OSError | RuntimeError):
        return f"The connection to Hugging Face failed. {AGAIN}"
    return f"The reply made no sense; a proxy or a Wi-Fi login page may be in the way. {AGAIN}"
