"""How a model is trained. The page's fields and the command line's flags are made from this."""

from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from mnist_app.errors import UserError

ADAMW_DECAY = 0.01  # PyTorch's default; its other optimisers have none


class Setting(NamedTuple):
    title: str
    least: float = 0
    most: float = float("inf")
    choices: tuple[str, ...] = ()


# Limits apply to what a person asks for, and not to what an old run has stored.
SETTINGS = {
    "epochs": Setting("Epochs", 1, 1000),
    "lr": Setting("Learning rate", 1e-12, 1000),
    "batch_size": Setting("Batch size", 2, 4096),
    "optimizer": Setting("Optimiser", choices=("sgd", "momentum", "adam", "adamw")),
    "schedule": Setting("Schedule", choices=("constant", "one-cycle")),
    "weight_decay": Setting("Weight decay", 0, 100),
    "train_size": Setting("Training images", 10),
    "seed": Setting("Seed", 0, 2**32 - 1),
    "label_smoothing": Setting("Label smoothing", 0, 0.5),
    "style_share": Setting("Generated share", 0, 1),
    "styles": Setting("Handwriting styles"),
    "augment": Setting("Augmentation"),
    "freeze_norm": Setting("Freeze batch norm"),
    "freeze": Setting("Frozen layers"),
}


class Recipe(BaseModel):
    """The defaults suit MNIST and a module that we know nothing about."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = 3
    lr: float = 0.003
    batch_size: int = 128
    optimizer: str = "adamw"
    schedule: str = "one-cycle"
    weight_decay: float = ADAMW_DECAY
    train_size: int = 55_000
    seed: int = 0
    label_smoothing: float = 0
    style_share: float = 0.2
    styles: bool = False
    augment: bool = False
    freeze_norm: bool = False
    freeze: tuple[str, ...] = ()  # layers that do not learn, as `named_modules()` names them

    @field_validator("freeze", mode="before")
    @classmethod
    def _split_names(cls, value: object) -> object:
        """People type `conv1,fc1`, or `[conv1, fc1]` as one value of a series."""
        if not isinstance(value, str):
            return value
        names = (name.strip() for name in value.strip(" []()").split(","))
        return tuple(dict.fromkeys(filter(None, names)))

    def changed(self, **settings: Any) -> "Recipe":
        """This recipe with some settings replaced, or an error that names the bad one."""
        if settings.get("optimizer", self.optimizer) != self.optimizer:
            settings = {"weight_decay": usual_decay(settings["optimizer"]), **settings}
        try:
            recipe = Recipe(**{**self.model_dump(), **settings})
        except ValidationError as error:
            problem = error.errors()[0]
            title = SETTINGS[str(problem["loc"][0])].title
            if problem["input"] in (None, ""):
                raise UserError(f"{title} needs a value.") from None
            kind = {"int": "a whole number", "boo": "true or false", "str": "a word"}
            kind["tup"] = "names, with commas between them"
            wanted = kind.get(problem["type"][:3], "a number")
            raise UserError(f"{title} must be {wanted}.") from None
        for name in settings:
            _check(SETTINGS[name], getattr(recipe, name))
        return recipe

    def summary(self) -> str:
        parts = [f"{self.epochs} ep", f"{self.optimizer} {self.lr:g}", f"batch {self.batch_size}"]
        optional = {
            "one-cycle": self.schedule == "one-cycle",
            f"decay {self.weight_decay:g}": self.weight_decay,
            f"{self.train_size:,} images": self.train_size != Recipe().train_size,
            f"smoothing {self.label_smoothing:g}": self.label_smoothing,
            "styles": self.styles,
            "augmented": self.augment,
            "norm frozen": self.freeze_norm,
            f"{' + '.join(self.freeze)} frozen": self.freeze,
            f"seed {self.seed}": self.seed,
        }
        return ", ".join(parts + [text for text, used in optional.items() if used])


def usual_decay(optimizer: object) -> float:
    return ADAMW_DECAY if optimizer == "adamw" else 0


def _check(setting: Setting, value: Any) -> None:
    if isinstance(value, tuple):  # only the model can tell whether it has such layers
        return
    if setting.choices:
        if value not in setting.choices:
            raise UserError(f"{setting.title} must be one of: {', '.join(setting.choices)}.")
    elif value < setting.least:
        raise UserError(f"{setting.title} must be at least {setting.least:,}.")
    elif value > setting.most:
        raise UserError(f"{setting.title} must be at most {setting.most:,}.")
