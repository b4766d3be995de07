"""How a model is trained. The page's fields and the command line's flags are made from this."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mnist_app.errors import UserError

VALIDATION_SIZE = 5_000  # the last of MNIST's 60,000 training images, never trained on
TRAIN_SIZE = 60_000 - VALIDATION_SIZE


class Recipe(BaseModel):
    """The defaults suit a module that we know nothing about."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(default=3, ge=1, le=1000, title="Epochs")
    lr: float = Field(default=0.003, gt=0, le=1000, title="Learning rate")
    batch_size: int = Field(default=128, ge=2, le=4096, title="Batch size")
    optimizer: Literal["sgd", "momentum", "adam", "adamw"] = Field(
        default="adamw", title="Optimiser"
    )
    schedule: Literal["constant", "one-cycle"] = Field(default="one-cycle", title="Schedule")
    train_size: int = Field(default=TRAIN_SIZE, ge=10, le=TRAIN_SIZE, title="Training images")
    seed: int = Field(default=0, ge=0, lt=2**32, title="Seed")
    label_smoothing: float = Field(default=0, ge=0, le=0.5, title="Label smoothing")
    style_share: float = Field(default=0.2, gt=0, le=1, title="Generated per real image")
    styles: bool = Field(default=False, title="Handwriting styles")
    augment: bool = Field(default=False, title="Augmentation")

    def changed(self, **settings: Any) -> "Recipe":
        """This recipe with some settings replaced, or an error that names the bad one."""
        try:
            return Recipe(**{**self.model_dump(), **settings})
        except ValidationError as error:
            problem = error.errors()[0]
            title = Recipe.model_fields[str(problem["loc"][0])].title
            if problem["input"] in (None, ""):
                raise UserError(f"{title} needs a value.") from None
            raise UserError(f"{title}: {problem['msg'].removeprefix('Input ')}.") from None

    def summary(self) -> str:
        parts = [f"{self.epochs} ep", f"{self.optimizer} {self.lr:g}", f"batch {self.batch_size}"]
        optional = {
            "one-cycle": self.schedule == "one-cycle",
            f"{self.train_size:,} images": self.train_size != TRAIN_SIZE,
            f"smoothing {self.label_smoothing:g}": self.label_smoothing,
            "styles": self.styles,
            "augmented": self.augment,
            f"seed {self.seed}": self.seed,
        }
        return ", ".join(parts + [text for text, used in optional.items() if used])


BUILT_IN_RECIPES = {
    "QuickNet": Recipe(epochs=1, lr=0.014, batch_size=160, label_smoothing=0.1, styles=True),
    "DigitNet": Recipe(
        epochs=36, lr=0.004, label_smoothing=0.05, styles=True, style_share=0.7, augment=True
    ),
    "MyModule": Recipe(epochs=10, lr=0.01, batch_size=64, optimizer="sgd", schedule="constant"),
    "NeuralNetwork": Recipe(epochs=10, lr=0.005),
    "Convolutional": Recipe(epochs=4, lr=0.01),
}


def default_recipe(model: str) -> Recipe:
    return BUILT_IN_RECIPES.get(model, Recipe())
