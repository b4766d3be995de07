"""The lessons, for the page and the docs. `python -m mnist_app.lessons` prints docs/lessons.md."""

import textwrap
from dataclasses import dataclass
from urllib.parse import urlencode


@dataclass(frozen=True)
class Lesson:
    title: str
    question: str
    links: dict[str, dict[str, str]]  # a button's label, and the keys of the link that it follows
    look_for: str  # Markdown


LINEAR = {"model": "builder", "build.channels": "", "build.batch_norm": "false"}
DEEP = {**LINEAR, "build.hidden": ",".join(["64"] * 10)}

LESSONS = [
    Lesson(
        "Learning rate",
        "How large should a step be?",
        {
            "Train at four rates": {
                "model": "MyModule",
                "epochs": "1",
                "vary": "lr",
                "values": "0.00001,0.001,0.1,100",
            }
        },
        "At 0.00001 the curve is flat, and **Layer health** shows updates a thousand times smaller "
        "than usual. At 0.001 it learns slowly, and at 0.1 it passes 85% in one epoch. At 100 each "
        "step overshoots further than the last, and the loss shoots upwards. Rates that work are "
        "usually within a factor of ten of the largest one that does not diverge.",
    ),
    Lesson(
        "Overfitting and weight decay",
        "If a model gets every training image right, has it learnt?",
        {
            "Train on 200 images, with and without weight decay": {
                **LINEAR,
                "build.hidden": "256",
                "train_size": "200",
                "epochs": "100",
                "lr": "0.03",
                "vary": "weight_decay",
                "values": "0,1",
            }
        },
        "Both get their 200 images right, and about a quarter of the others wrong. Without decay, "
        "the validation loss turns upwards and doubles, while the training loss goes on falling: "
        "the model grows ever more sure of its mistakes. Decay keeps the weights small, and the "
        "validation loss low. It cannot stand in for data: try 2,000 training images.",
    ),
    Lesson(
        "Depth and initialisation",
        "Are ten layers better than one?",
        {
            "Train ten layers with three activations": {
                **DEEP,
                "build.init": "kaiming",
                "epochs": "2",
                "vary": "build.activation",
                "values": "Sigmoid,none,ReLU",
            },
            "Train the ReLU network from three starts": {
                **DEEP,
                "epochs": "1",
                "vary": "build.init",
                "values": "zeros,default,kaiming",
            },
        },
        "Train the three activations, and open **Layer health**. A sigmoid's slope is a quarter at "
        "most, so each layer shrinks the gradient, and the first ones begin with almost none. With "
        "no activation, ten linear layers are just one, and stay under 93%. ReLU does best.\n\n"
        "Then train the three starts. From zeros, all the units of a layer are the same unit, and "
        "nothing is learnt. PyTorch's default weights shrink the signal at each layer, so learning "
        "starts late. Kaiming's keep its size.",
    ),
    Lesson(
        "Convolutions under shift",
        "Why use convolutions, if a plain network gets 97%?",
        {"Open Break it with NeuralNetwork": {"run": "NeuralNetwork", "open": "break"}},
        "Draw a digit, and move **Shift** to 4. `NeuralNetwork` has a weight for each pixel, so a "
        "moved digit is a new picture to it, and it gets under 40% right. `Convolutional` slides "
        "the same filters everywhere, and keeps over 70%. `DigitNet` also trained on moved digits, "
        "and keeps over 95%.",
    ),
    Lesson(
        "Handwriting styles as data shift",
        "Does 99% on MNIST mean 99% for you?",
        {
            "Train with and without styles": {
                "model": "QuickNet",
                "vary": "styles",
                "values": "false,true",
            }
        },
        "Their test scores are within 0.3 points. Now choose each in Draw, and write as much of "
        "Europe does: a 1 with a long flag, a crossed 7, a slashed 0. MNIST's writers were "
        "American, so the first run misreads many of these. A test set only speaks for data like "
        "itself.",
    ),
    Lesson(
        "Teach it your own hand",
        "How many corrections does it take?",
        {"Draw for Convolutional": {"run": "Convolutional", "open": "read"}},
        "Find a way of writing a digit that it misreads. Draw that five times, saying each time "
        "what it was, and fine-tune.\n\n"
        "The new run reads your digit, and has lost little on MNIST, because most of each batch "
        "still came from there. The result shows both, before and after.",
    ),
]

INTRODUCTION = (
    "Six short experiments. Each is at the top of the Train tab, where its button trains. The "
    "links here only fill in the form: start the app, follow one, and press **Train**. If the app "
    "printed another address, or is on a Space, put that before the `?`."
)


def markdown() -> str:
    parts = ["# Lessons", textwrap.fill(INTRODUCTION, 100)]
    for number, lesson in enumerate(LESSONS, 1):
        links = "\n".join(
            f"- [{label}](http://127.0.0.1:7860/?{urlencode(keys, safe=',')})"
            for label, keys in lesson.links.items()
        )
        parts += [f"## {number}. {lesson.title}", f"*{lesson.question}*", links]
        parts += [textwrap.fill(paragraph, 100) for paragraph in lesson.look_for.split("\n\n")]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(markdown())
