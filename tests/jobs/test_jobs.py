import pytest

from mnist_app import hardware
from mnist_app.custom.source.catalog import Model
from mnist_app.errors import UserError
from mnist_app.jobs import tasks
from mnist_app.jobs.process import Job, Limits
from mnist_app.runs.recipe import default_recipe
from mnist_app.runs.store import Shelf, read

MODULE = """\
import os, sys, time
from torch import nn
class Net(nn.Module):
    def forward(self, x):
        {}
"""


@pytest.mark.parametrize(
    ("line", "limits", "cause"),
    [
        ("while True: pass", Limits(patience=1), "endless loop"),
        ("sys.exit(3)", Limits(), "exit"),
        ("os._exit(3)", Limits(), "exit code 3"),
        ("os.kill(os.getpid(), 9)", Limits(), "crashed"),
        ("hog = b'x' * 2**30; time.sleep(60)", Limits(memory=2**30), "memory"),
    ],
)
def test_a_misbehaving_module_ends_only_its_job(tmp_path, line, limits, cause):
    (tmp_path / "net.py").write_text(MODULE.format(line))
    blueprint = Model(tmp_path / "net.py", "Net").blueprint()
    with pytest.raises(UserError, match=cause):
        Job(tasks.check, blueprint, limits.parameters, limits=limits).run()


def test_a_huge_model_is_refused_before_it_is_allocated():
    blueprint = Model.named("DigitNet").blueprint({"channels": "4096"})
    with pytest.raises(UserError, match="limit is 200,000,000"):
        Job(tasks.check, blueprint, Limits().parameters).run()


def test_the_time_limit_stops_training_and_keeps_the_model():
    blueprint, recipe = Model.named("MyModule").blueprint(), default_recipe("MyModule")
    arguments = (blueprint, recipe.changed(epochs=1000), Shelf(), "long", 10**6)
    assert read(Shelf().find(Job(tasks.train, *arguments, limits=Limits(seconds=1)).run())).stopped


def test_threads_follow_the_containers_quota(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "CGROUP", tmp_path)
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.delenv("CPU_CORES", raising=False)
    for quota, cores in (("max 100000", 64), ("50000 100000", 1), ("300000 100000", 3)):
        (tmp_path / "cpu.max").write_text(quota)
        assert hardware.cpu_count() == cores
    monkeypatch.setenv("CPU_CORES", "2")
    assert hardware.cpu_count() == 2
