import sys

import pytest
import torch

from mnist_app.training.steadiness import CHANCE, STATE, unsteady
from tests.training.modules import blueprint_with, model_with

IMAGES = torch.rand(2, 1, 28, 28)


@pytest.mark.parametrize(
    ("init", "line", "reason"),
    [
        ("self.calls = 0", "self.calls += self.training", STATE),
        ("self.odd = False", "self.odd = not self.odd", STATE),
        ("self.calls = torch.zeros(())", "self.calls += 1", STATE),
        ("self.calls = np.zeros(1)", "self.calls[0] += 1", STATE),
        ("self.calls = itertools.count()", "n = next(self.calls)", STATE),
        ("self.seen = []", "self.seen.append(1)", STATE),
        ("self.mean = 0", "self.mean = (self.mean + x.mean().detach()) / 2", STATE),
        ("pass", "calls += 1", STATE),
        ("pass", "Net.shared[0] += 1", STATE),
        ("pass", "skip = random.random() < 1e-9", CHANCE),
        ("pass", "skip = random.Random().randint(0, 9)", CHANCE),
        ("pass", "skip = np.random.rand() < 1e-9", CHANCE),
        ("pass", "skip = np.random.default_rng().random()", CHANCE),
        ("self.dice = np.random.default_rng(0)", "skip = self.dice.random()", CHANCE),
        ("self.dice = np.random.RandomState(0)", "skip = self.dice.rand()", CHANCE),
        ("pass", "late = time.time() > 0", CHANCE),
    ],
)
def test_it_names_the_line_that_makes_each_call_different(init, line, reason):
    body = f"self.features = x\n{line}\nx = self.conv2(x)"
    found = unsteady(model_with(body, init), IMAGES)
    lines = blueprint_with(body, init).files["net.py"].splitlines()
    assert (found.reason, lines[found.line - 1].strip()) == (reason, line)


@pytest.mark.parametrize(
    ("init", "body"),
    [
        ("pass", "x = self.norm(F.dropout(x) + torch.randn_like(x))"),
        ("pass", "self.features, self.size = F.dropout(x), x.shape"),
        ("self.mask = None", "if self.mask is None:\n    self.mask = torch.ones(14)"),
        ("self.register_buffer('calls', torch.zeros(()))", "self.calls += 1"),
        ("self.edges = torch.eye(3).to_sparse()", "x = x * self.edges.sum()"),
        ("self.limit = float('nan')", "x = x.to(next(self.parameters()).device)"),
        ("self.start = np.random.rand() + random.random()", "x = x * self.start"),
    ],
)
def test_storing_a_result_and_pytorchs_own_state_and_chance_are_fine(init, body):
    model = model_with(body, init)
    before = sys.gettrace(), sys.getprofile(), torch.get_rng_state().tolist()
    assert unsteady(model, IMAGES) is None
    assert (sys.gettrace(), sys.getprofile(), torch.get_rng_state().tolist()) == before
