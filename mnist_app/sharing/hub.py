"""Create or update a Space or a model repository, with the person's own Hugging Face login.

huggingface_hub finds and sends the token itself. An error is put in our own words, with the Hub's
reason but without the token, in case that repeats a request's headers.
"""

import contextlib
import multiprocessing.pool
import re
from collections.abc import Iterator
from dataclasses import replace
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
from huggingface_hub.utils import (
    build_hf_headers,
    hf_raise_for_status,
    is_notebook,
    parse_ratelimit_headers,
)

from mnist_app import paths
from mnist_app.errors import UserError
from mnist_app.sharing.exports import MANIFEST
from mnist_app.sharing.plan import Plan

try:
    from huggingface_hub.utils import httpx  # the HTTP library that it uses
except ImportError:  # Colab's is older, and uses httpx itself
    import httpx  # type: ignore[no-redef]

PART = r"[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*"
STARTER_FILES = {".gitattributes", "README.md", "index.html", "style.css"}  # in a new Space
TIMEOUT = 20  # seconds of silence; the client's own default is to wait for ever
UPLOAD_TIMEOUT = 60  # the Hub may take this long over a commit
SLOWEST_UPLOAD = 20_000  # bytes a second
MAX_REASON = 400  # characters
AGAIN = "Check your network and try again."


def plan(name: str, kind: str | None, private: bool | None, overwrite: bool) -> Plan:
    """Check all that can be checked before anything is uploaded. None keeps what a Space has."""
    if not re.fullmatch(f"{PART}/{PART}", name) or len(name) > 96 or name.endswith(".git"):
        raise UserError(
            "A name on Hugging Face is USER/NAME, in letters and digits with single dashes, dots "
            "or underscores between them."
        )
    if get_token() is None:
        raise UserError(f"You are not logged in to Hugging Face. {_log_in()}")
    asked = "private" if private else "public"
    new = Plan(name, kind or "static", asked)
    with _talking(new, TIMEOUT) as api:
        token = api.whoami().get("auth", {}).get("accessToken", {})
        try:
            existing = _look_up(api, new)
        except RepositoryNotFoundError:
            existing = None
    if token.get("role") == "read":
        raise UserError(f"Your Hugging Face token may only read. {_log_in()}")
    if existing is None:
        return new

    files = {file.rfilename for file in existing.siblings or []}
    is_ours = MANIFEST in files or (_begun(new).exists() and files <= STARTER_FILES)
    if not is_ours and not overwrite:
        raise UserError(
            f"{name} exists and was not made by mnist-app. Choose another name, or replace its "
            "files with `mnist-app share --overwrite` or `overwrite=True`."
        )
    was = _visibility(existing)
    kind = kind or ("static" if getattr(existing, "sdk", None) == "static" else "space")
    return replace(new, kind=kind, visibility=was if private is None else asked, was=was)


def publish(plan: Plan, folder: Path, files: list[str]) -> str:
    """Replace the files in one commit, so whole or not at all. Returns the address."""
    name, repo_type, note = plan.name, plan.repo_type, _begun(plan)
    with _talking(plan, TIMEOUT) as api:
        if plan.was is None:
            with contextlib.suppress(OSError):  # without the note, a retry needs --overwrite
                note.parent.mkdir(parents=True, exist_ok=True)
                note.touch()
            sdk = {"static": "static", "space": "gradio"}.get(plan.kind)
            api.create_repo(name, repo_type=repo_type, space_sdk=sdk, private=plan.private)
        elif (now := _visibility(_look_up(api, plan))) != plan.was:
            raise UserError(f"{name} has become {now} meanwhile. Nothing was uploaded.")
        elif plan.private and now != "private":  # before the new files arrive
            api.update_repo_settings(name, repo_type=repo_type, private=True)
        stale = set(api.list_repo_files(name, repo_type=repo_type)) - {*files, ".gitattributes"}

    with _talking(plan, UPLOAD_TIMEOUT) as api:
        changes = [
            *(CommitOperationDelete(path) for path in sorted(stale)),
            *(CommitOperationAdd(path, folder / path) for path in files),
        ]
        _commit(api, plan, changes, size=sum((folder / path).stat().st_size for path in files))
        if plan.visibility == "public" and plan.was not in (None, "public"):  # the old are gone
            api.update_repo_settings(name, repo_type=repo_type, private=False)
    with contextlib.suppress(OSError):
        note.unlink()
    return plan.address


def _commit(api: HfApi, plan: Plan, changes: list[Any], size: int) -> None:
    """Binary files go through native code, which heeds no timeout and keeps no reason."""
    options = {"repo_type": plan.repo_type, "commit_message": "Publish from mnist-app"}
    with multiprocessing.pool.ThreadPool(1) as pool:
        upload = pool.apply_async(api.create_commit, (plan.name, changes), options)
        try:
            upload.get(UPLOAD_TIMEOUT + size / SLOWEST_UPLOAD)
        except ConnectionError:  # if it was refused leave to upload, ask again to hear why
            leave = f"{plan.hub}/api/{plan.repo_type}s/{plan.name}/xet-write-token/main"
            hf_raise_for_status(get_session().get(leave, headers=build_hf_headers()))
            raise


def _look_up(api: HfApi, plan: Plan) -> Any:
    fields: Any = ["private", "siblings"]
    if plan.repo_type == "space":
        fields += ["sdk", "visibility"]
    return api.repo_info(plan.name, repo_type=plan.repo_type, expand=fields, timeout=TIMEOUT)


def _visibility(existing: Any) -> str:
    """A protected Space calls itself `private` too, though anyone can open its page."""
    return getattr(existing, "visibility", None) or ("private" if existing.private else "public")


def _begun(plan: Plan) -> Path:
    """A note that we asked for it. Until our files arrive, nothing on the Hub says so."""
    return paths.home() / f"unfinished-{plan.repo_type}s" / plan.name.replace("/", "--")


@contextlib.contextmanager
def _talking(plan: Plan, timeout: float) -> Iterator[HfApi]:
    get_session().timeout = timeout
    try:
        yield HfApi()
    except UserError:
        raise
    except Exception as error:  # the client raises whatever an odd reply leads it to
        raise UserError(_explain(error, plan)) from None


def _explain(error: Exception, plan: Plan) -> str:
    if isinstance(error, HfHubHTTPError):
        return _refusal(error, plan)
    if isinstance(error, ValueError) and isinstance(error.__cause__, HfHubHTTPError):
        return f"Hugging Face rejected the README, so nothing was uploaded: {_quoted(str(error))}"
    if isinstance(error, httpx.TimeoutException | multiprocessing.TimeoutError):
        return f"Hugging Face did not answer in time. {AGAIN}"
    if isinstance(error, httpx.TransportError | OSError | RuntimeError):
        return f"The connection to Hugging Face failed. {AGAIN}"
    return f"The reply made no sense; a proxy or a Wi-Fi login page may be in the way. {AGAIN}"


def _refusal(error: HfHubHTTPError, plan: Plan) -> str:
    """What happened, then the Hub's reason, or our guess if it gave none, and then what to do."""
    status, headers = error.response.status_code, error.response.headers
    free = "A Gradio Space needs a paid plan; a static one (--static) is free."
    free = free if plan.kind == "space" else ""
    limit = parse_ratelimit_headers(headers)
    wait = headers.get("Retry-After") or str(limit.reset_in_seconds if limit else "")
    later = f"Try again in {wait} seconds." if wait.isdigit() else "Try again later."
    what, guess, advice = {
        400: (f"Hugging Face rejected {plan.name}.", "Check the name.", ""),
        401: ("Hugging Face did not accept your login.", "", _log_in()),
        402: ("Your plan does not allow this Space.", "", free),
        403: (f"You may not write to {plan.name}.", "Check the user name and your token.", free),
        409: (f"The name {plan.name} is taken.", "", "Choose another."),
        429: ("Hugging Face has had too many requests from you.", "", later),
    }.get(status, (f"Hugging Face answered with error {status}.", "", "Try again later."))
    reason = f"It says: {_quoted(error.server_message)}" if error.server_message else guess
    return " ".join(filter(None, [what, reason, advice]))


def _quoted(reason: str) -> str:
    words = " ".join(reason.replace(str(get_token()), "…").split())
    return f'"{words[:MAX_REASON]}"'


def _log_in() -> str:
    if is_notebook():
        line = "import huggingface_hub; huggingface_hub.login(skip_if_logged_in=False)"
        return f"Run `{line}` in a new cell, follow its link, and then run this cell again."
    return "Run `hf auth login` with a token that may write, then try again."
