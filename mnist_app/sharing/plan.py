"""Where on Hugging Face an export will go, and who will be able to open it."""

from dataclasses import dataclass, field

from huggingface_hub import constants

from mnist_app.runs.store import EXAMPLES

TITLES = {"static": "static Space", "space": "Gradio Space", "model": "model repository"}
VISIBILITIES = {
    "private": "private",
    "protected": "protected: anyone can open its page, which gives them the source and weights",
    "public": "public, so anyone can download them",
}


@dataclass(frozen=True)
class Plan:
    name: str  # USER/NAME
    kind: str  # one of TITLES
    visibility: str = "public"
    was: str | None = None  # its visibility until now; None if it does not exist yet
    hub: str = field(default_factory=lambda: constants.ENDPOINT)

    @property
    def private(self) -> bool:
        return self.visibility == "private"

    @property
    def repo_type(self) -> str:
        return "model" if self.kind == "model" else "space"

    @property
    def address(self) -> str:
        return f"{self.hub}/{'spaces/' * (self.repo_type == 'space')}{self.name}"

    def describe(self, files: list[str]) -> str:
        examples = ", and your own examples" * any(path.endswith(EXAMPLES) for path in files)
        action = "go to the new" if self.was is None else "replace everything in the"
        who = VISIBILITIES[self.visibility]
        if self.visibility == "public" and self.was not in (None, "public"):
            who += ", and every earlier version in its history"
        return "\n".join(
            [
                *(f"  {path}" for path in files),
                f"These files, with the module's source and weights{examples}, will {action} "
                f"{TITLES[self.kind]} {self.name}.",
                f"It will be {who}.",
            ]
        )
