import functools
import os
import signal
import subprocess
import sys
import termios
import threading
import time

import psutil
import pytest

from mnist_app import hardware
from mnist_app.errors import UserError
from mnist_app.hosting import process, tasks
from mnist_app.hosting.process import Job, Limits
from mnist_app.hosting.series import Trainings
from mnist_app.hosting.training import plan
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from mnist_app.source.catalog import Model
from tests.runs.making import request_for

pytestmark = pytest.mark.slow

MODULE = """\
import os, sys, time
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(784, 10)
    def forward(self, x):
        {}
        return self.fc(x)
"""
# Copies are kept every 20 seconds. This module hurries that on, and fails once there is one.
AFTER_A_COPY = """from mnist_app.training import session; session.KEEP_SECONDS = 0.5
        if self.training and os.path.exists({!r}): {}"""


def model_file(tmp_path, line):
    (tmp_path / "net.py").write_text(MODULE.format(line))
    return f"{tmp_path}/net.py:Net"


def training(model="MyModule", limits=None, name="run", **settings):
    return plan({"": request_for(model, **settings)}, Shelf(), name, limits)[0]


def workers():
    below = psutil.Process().children(recursive=True)
    return [p for p in below if p.status() != psutil.STATUS_ZOMBIE and p.nice() == 7]


@pytest.mark.parametrize(
    ("line", "limits", "cause"),
    [
        ("while True: pass", Limits(patience=1), "endless loop in `forward`"),
        ("while True: self.fc(x.view(-1, 784))", Limits(patience=1), "endless loop in `forward`"),
        ("time.sleep(600)", Limits(patience=1), "endless loop in `forward`"),
        ("sum(range(10**15))", Limits(patience=1), "endless loop"),
        ("time.sleep(600)", Limits(seconds=1), "limit of 1 seconds"),
        ("sys.exit(3)", Limits(), "exit"),
        ("os._exit(3)", Limits(), "exit code 3"),
        ("os.kill(os.getpid(), 9)", Limits(), "crashed"),
        ("hog = b'x' * 2**30; time.sleep(60)", Limits(memory=2**30, patience=60), "memory"),
    ],
)
def test_a_misbehaving_module_ends_only_its_job(tmp_path, line, limits, cause):
    blueprint = Model.named(model_file(tmp_path, line)).blueprint()
    with pytest.raises(UserError, match=cause):
        Job(tasks.check, blueprint, 10, limits.parameters, limits=limits).run()


def test_a_huge_model_is_refused_before_it_is_allocated():
    blueprint = Model.named("DigitNet").blueprint({"channels": "4096"})
    with pytest.raises(UserError, match="200,000,000"):
        Job(tasks.check, blueprint, 10, Limits().parameters).run()


def test_a_job_that_gets_no_processor_for_a_while_is_not_hung():
    def freeze(news):
        if not frozen:
            frozen.extend(workers())
            for worker in frozen:
                worker.suspend()
                time.sleep(3)
                worker.resume()

    frozen, one = [], training("QuickNet", Limits(patience=1, niceness=7 - os.nice(0)))
    one.job.stop("Enough.")
    one.run(freeze)
    run = store.read(Shelf().find("run"))
    assert frozen and one.error is None and run.scored and run.ending == "Enough."


def test_the_time_limit_stops_training_keeps_the_model_and_says_so(monkeypatch):
    monkeypatch.setattr(process, "WINDING_UP_SHARE", 0.99)
    training(limits=Limits(seconds=120), epochs=1000).run()
    run = store.read(Shelf().find("run"))
    assert run.scored and "limit of 120 seconds" in run.ending


@pytest.mark.parametrize(
    ("failure", "cause"), [("os.kill(os.getpid(), 9)", "killed"), ("time.sleep(600)", "endless")]
)
def test_a_lost_worker_costs_only_the_time_since_its_last_copy(tmp_path, failure, cause):
    def fail_once_kept(news):
        if getattr(news, "kept_as", None):
            (tmp_path / "fail").touch()

    line = AFTER_A_COPY.format(str(tmp_path / "fail"), failure)
    one = training(model_file(tmp_path, line), Limits(patience=2), epochs=1000, schedule="constant")
    one.run(fail_once_kept)
    run = store.read(Shelf().find("run"))
    assert one.saved and cause in one.error and cause in run.ending
    assert run.scored and run.test_accuracy > 0.5


def test_no_error_stops_the_queue(tmp_path, monkeypatch):
    def break_down(news):
        raise ZeroDivisionError

    def die_while_importing(self):
        raise EOFError

    def outcome(one):
        trainings.start(tmp_path, [one])
        trainings.latest[tmp_path].ticket.result(300)
        return one

    trainings = Trainings(60)
    first, second, third = (training(name=name, epochs=1, train_size=50) for name in "abc")
    first.job.run = break_down
    assert "ZeroDivisionError" in outcome(first).error
    with monkeypatch.context() as patch:
        patch.setattr("multiprocessing.process.BaseProcess.start", die_while_importing)
        assert "could not start" in outcome(second).error
    assert outcome(third).saved


def test_a_series_takes_turns_with_other_people_and_stop_ends_all_of_it(tmp_path):
    def wait_for_a_turn(name, on_report):
        order.append(name)
        turn.acquire()
        return name

    def series(*names):
        trainings = [training(name=name) for name in names]
        for one in trainings:
            one.job.run = functools.partial(wait_for_a_turn, one.name)
        return trainings

    queue, order, turn = Trainings(60), [], threading.Semaphore(0)
    adas = series("a1", "a2", "a3")
    queue.start(tmp_path / "ada", adas)
    queue.start(tmp_path / "bob", series("b1"))
    turn.release(2)
    while len(order) < 3:
        time.sleep(0.01)
    queue.stop(tmp_path / "ada", "Enough.")
    turn.release()
    queue.latest[tmp_path / "ada"].ticket.result(60)
    assert order == ["a1", "b1", "a2"]
    assert [(one.saved, one.error) for one in adas] == [(True, None), (True, None), (False, None)]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_closing_the_terminal_keeps_the_run(number):
    """The signal goes to the whole group of processes, and writing to the terminal then fails."""
    ours, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [sys.executable, "-m", "mnist_app", "train", "MyModule", "--epochs", "1000"]
    streams = {"stdout": terminal, "stderr": terminal}
    with subprocess.Popen(command, start_new_session=True, **streams) as started:
        os.close(terminal)
        while b"loss" not in os.read(ours, 10_000):
            pass
        if number == signal.SIGHUP:
            os.close(ours)
        os.killpg(started.pid, number)
    run = store.read(Shelf().find("MyModule-1"))
    assert run.scored and run.stopped and started.returncode == 0


def test_killing_the_command_keeps_the_run():
    command = [sys.executable, "-m", "mnist_app", "train", "MyModule", "--epochs", "1000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as started:
        assert any("loss" in line for line in started.stderr)
        started.send_signal(signal.SIGKILL)
        started.stderr.read()  # until the worker has closed it too
    run = store.read(Shelf().find("MyModule-1"))
    assert run.scored and run.ending == "The app was closed."


@pytest.mark.parametrize("how", ["from mnist_app.cli import main; main(sys.argv[1:])", None])
def test_a_learners_profile_py_hides_nothing(tmp_path, how):
    (tmp_path / "profile.py").write_text("raise SystemExit('wrong profile')")
    start = ["-P", "-c", f"import sys; {how}"] if how else ["-m", "mnist_app"]
    words = [sys.executable, *start, "train", "MyModule", "--epochs", "1", "--train-size", "50"]
    result = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert "Saved MyModule-1" in result.stdout and "wrong profile" not in result.stderr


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
