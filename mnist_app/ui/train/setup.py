"""From what a person has typed in the form, or a link holds, to requests for training.

A set-up is a dictionary of texts: `model`, `data`, `from`, `name`, `vary`, `values`, any of the
recipe's settings, `arg.NAME` and `build.NAME`. Whatever is left out has its default.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from mnist_app.custom import builder, setup
from mnist_app.custom.setup import BUILDER, make_requests
from mnist_app.data.dataset import Dataset
from mnist_app.errors import UserError
from mnist_app.runs.recipe import SETTINGS
from mnist_app.training.request import TrainRequest
from mnist_app.ui.routes import Call

MAX_VARIED = 6
KEY = f"^(model|data|from|vary|values|{'|'.join(SETTINGS)}|(arg|build)[.].+)$"  # in a link
MAX_FIELDS, MAX_TEXT_LENGTH = 100, 400


@dataclass(frozen=True)
class Setup:
    call: Call
    typed: Mapping[str, str]

    @classmethod
    def sent_with(cls, call: Call) -> "Setup":
        typed = call.json.get("setup", {})
        is_text = isinstance(typed, dict) and all(isinstance(text, str) for text in typed.values())
        if not is_text or len(typed) > MAX_FIELDS:
            raise UserError(f"A set-up is up to {MAX_FIELDS} named texts.")
        return cls(call, {key: text[:MAX_TEXT_LENGTH] for key, text in typed.items()})

    def text(self, key: str) -> str:
        return self.typed.get(key, "").strip()

    def group(self, prefix: str) -> dict[str, str]:
        keys = (key for key in self.typed if key.startswith(prefix))
        return {key.removeprefix(prefix): self.text(key) for key in keys}

    @property
    def model(self) -> str:
        offered, name = self.call.site.offered, self.text("model")
        models = offered.models()
        return name if name in models else offered.renamed.get(name, name or next(iter(models)))

    @property
    def data(self) -> str:
        return self.text("data") or ("" if self.text("from") else "mnist")

    def argument_defaults(self) -> dict[str, str]:
        if self.text("from") or self.model == BUILDER:
            return {}
        return self.call.access.model(self.model).defaults()

    def dataset(self) -> Dataset:
        return Setup(self.call, {k: self.text(k) for k in ("data", "from")}).request().dataset

    def request(self) -> TrainRequest:
        return Setup(self.call, {**self.typed, "vary": ""}).requests()[""]

    def requests(self) -> dict[str, TrainRequest]:
        key, known = self.text("vary"), self.variables()
        if key and key not in known:
            raise UserError(f"This model has no {key[:60]!r} to vary. Choose something else.")
        if key and len(setup.split_values(key, self.text("values"))) > MAX_VARIED:
            raise UserError(f"Give up to {MAX_VARIED} values.")
        typed = {k: self.text(k) for k in known if k in self.typed}
        values = {k: text for k, text in typed.items() if text or k.startswith("build.")}
        data = tuple(filter(None, map(str.strip, self.data.split(","))))
        vary = {key: self.text("values")} if key else {}
        chosen = setup.Setup(self.model, data, self.text("from"), values, vary)
        return make_requests(chosen, self.call.access)

    def variables(self) -> dict[str, str]:
        """What can be varied, and its title."""
        titles = {name: setting.title for name, setting in SETTINGS.items()}
        if self.model == BUILDER and not self.text("from"):
            titles |= {f"build.{name}": title for name, title in builder.TITLES.items()}
        return titles | {f"arg.{name}": name for name in self.argument_defaults()}
