"""Create or update a Space with the person's own Hugging Face login.

huggingface_hub finds and sends the token itself. No error's text is passed on, in case it
repeats a request's headers.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.utils import httpx

from mnist_app.errors import UserError
from mnist_app.sharing.exports import MANIFEST

PART = r"[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*"
LOG_IN = "Run `hf auth login` with a token that may write, then try again."


@dataclass(frozen=True)
class Plan:
    space: str
    static: bool
    private: bool
    exists: bool

    def describe(self, files: list[str]) -> str:
        who = "private" if self.private else "public, so anyone can download them"
        action = "replace everything in" if self.exists else "be uploaded to the new Space"
        contents = "weights" if self.static else "source and weights"
        return "\n".join(
            [
                *(f"  {path}" for path in files),
                f"These files, with the module's {contents}, will {action} {self.space}.",
                f"The Space will be {who}.",
            ]
        )


def plan(space: str, static: bool, private: bool, overwrite: bool) -> Plan:
    """Check all that can be checked before anything is uploaded."""
    if not re.fullmatch(f"{PART}/{PART}", space) or len(space) > 96 or space.endswith(".git"):
        raise UserError(
            "A Space's name is USER/NAME, in letters and digits with single dashes, dots or "
            "underscores between them."
        )
    if get_token() is None:
        raise UserError(f"You are not logged in to Hugging Face. {LOG_IN}")
    with _explained(space, static):
        HfApi().whoami()
        try:
            existing = HfApi().space_info(space)
        except RepositoryNotFoundError:
            return Plan(space, static, private, exists=False)
    if not overwrite and MANIFEST not in [file.rfilename for file in existing.siblings or []]:
        raise UserError(
            f"The Space {space} exists and was not made by mnist-app. Choose another name, "
            "or pass --overwrite to replace its files."
        )
    return Plan(space, static, private or bool(existing.private), exists=True)


def publish(plan: Plan, folder: Path) -> str:
    """Upload an exported folder, and return the Space's address."""
    api = HfApi()
    with _explained(plan.space, plan.static):
        if not plan.exists:
            sdk = "static" if plan.static else "gradio"
            api.create_repo(plan.space, repo_type="space", space_sdk=sdk, private=plan.private)
            # Mark it as ours at once, so that a broken upload can simply be tried again.
            api.upload_file(
                path_or_fileobj=b"{}", path_in_repo=MANIFEST, repo_id=plan.space, repo_type="space"
            )
        elif plan.private:
            api.update_repo_settings(plan.space, private=True, repo_type="space")
        api.upload_folder(
            repo_id=plan.space,
            repo_type="space",
            folder_path=folder,
            delete_patterns="*",  # or an earlier run's source would stay up
            commit_message="Publish from mnist-app",
        )
    return f"{api.endpoint}/spaces/{plan.space}"


@contextlib.contextmanager
def _explained(space: str, static: bool) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        free = "A Gradio Space needs a paid plan; --static shares a drawing page for free."
        problem = {
            400: f"Hugging Face rejected {space}. Check the name.",
            401: f"Hugging Face did not accept your login. {LOG_IN}",
            402: "Your plan does not allow this Space." + ("" if static else f" {free}"),
            403: f"You may not write to {space}. Check the user name, and your token's rights."
            + ("" if static else f" {free}"),
        }.get(status, f"Hugging Face answered with error {status}. Try again later.")
        raise UserError(problem) from None
    except (httpx.TransportError, OSError, RuntimeError):
        raise UserError(
            "The connection to Hugging Face failed. Check your network and run the command again."
        ) from None
