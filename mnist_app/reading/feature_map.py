"""A flat map of images, on which those that a model finds alike lie close together.

found = feature_map(classifier, images)
plt.scatter(*found.points.T, c=labels[: len(found.points)])
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mnist_app.reading.inside import LAYERS
from mnist_app.runs.classifier import Classifier
from mnist_app.training.recorder import Call, Recorder

MAX_POINTS = 1000
MAX_FEATURES = 1024  # of each image
BATCH_SIZE = 100
NEIGHBOURS = 10  # that place a new image


@dataclass(frozen=True)
class FeatureMap:
    features: Tensor  # (N, F)
    points: Tensor  # (N, 2), from 0 to 1

    def place(self, features: Tensor) -> Tensor:
        """Where new images belong: (B, F) features give (B, 2) points.

        t-SNE cannot add to a map, so each goes among its neighbours, the nearest pulling hardest.
        """
        distances = (features[:, None] - self.features).square().sum(dim=2)  # (B, N), squared
        nearest = distances.topk(min(NEIGHBOURS, len(self.points)), largest=False)
        pull = F.normalize(1 / (nearest.values + 1e-9), p=1)  # (B, NEIGHBOURS), summing to 1
        return (pull[:, :, None] * self.points[nearest.indices]).sum(dim=1)


def feature_map(classifier: Classifier, images: Tensor) -> FeatureMap:
    """The map of the first MAX_POINTS of (N, 1, 28, 28) images in 0..1."""
    vectors = features(classifier, images[:MAX_POINTS])
    if (vectors == vectors[0]).all():  # one image, or a model whose units are all dead
        return FeatureMap(vectors, torch.full((len(vectors), 2), 0.5))
    points = _flatten(vectors)
    low, high = points.aminmax(dim=0)
    return FeatureMap(vectors, (points - (low + high) / 2) / (high - low).max() + 0.5)


def features(classifier: Classifier, images: Tensor) -> Tensor:
    """(N, F) unit vectors: what the model has made of each image just before it decides."""
    vectors = torch.cat([_last_hidden(classifier, batch) for batch in images.split(BATCH_SIZE)])
    return F.normalize(vectors.nan_to_num(), dim=1)


@torch.no_grad()
def _last_hidden(classifier: Classifier, images: Tensor) -> Tensor:
    """What the last layer is given, or the logits if that is not one row for each image."""
    calls: list[Call] = []
    with Recorder(classifier.module, calls.append):
        logits = classifier(images)
    given = next((call.tensors for call in reversed(calls) if call.name in LAYERS), [])
    vectors = next((tensor for tensor in given if not isinstance(tensor, nn.Parameter)), None)
    if vectors is None or len(vectors) != len(images) + classifier.wiring.spare:
        vectors = logits
    vectors = vectors[: len(images)].reshape(len(images), -1).float().cpu()
    if vectors.shape[1] > MAX_FEATURES:
        vectors = F.adaptive_avg_pool1d(vectors, MAX_FEATURES)
    return vectors


def _flatten(vectors: Tensor) -> Tensor:
    from sklearn.manifold import TSNE  # scikit-learn would slow every start-up
    from threadpoolctl import threadpool_limits

    # By default, t-SNE exaggerates the clusters for 250 steps, and relaxes them for 750 more.
    # A mild exaggeration needs no relaxing, and keeps neighbours together as well.
    tsne = TSNE(
        max_iter=250,
        early_exaggeration=1.5,
        learning_rate=len(vectors) / 5,
        perplexity=min(15, len(vectors) / 3),
        angle=0.8,
        random_state=0,
    )
    vectors = F.pad(vectors, (0, 1))  # it needs two features, and a layer may have one unit
    with threadpool_limits(1):  # threads add in any order, which would change the map
        return torch.from_numpy(tsne.fit_transform(vectors.numpy()))
