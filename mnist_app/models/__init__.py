"""The built-in models. Each file stands alone, so that it can be copied and changed."""

from torch import nn

from mnist_app.models.convolutional import Convolutional
from mnist_app.models.digit_net import DigitNet
from mnist_app.models.my_module import MyModule
from mnist_app.models.neural_network import NeuralNetwork
from mnist_app.models.quick_net import QuickNet

MODELS: dict[str, type[nn.Module]] = {
    "QuickNet": QuickNet,
    "DigitNet": DigitNet,
    "MyModule": MyModule,
    "NeuralNetwork": NeuralNetwork,
    "Convolutional": Convolutional,
}
