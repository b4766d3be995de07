"""Use an installed mnist-app from a folder that is not its checkout, which is the argument."""

import json
import re
import subprocess
import sys
from pathlib import Path

from gradio_client import Client

import mnist_app

assert "site-packages" in mnist_app.__file__, mnist_app.__file__
checkout, installed = Path(sys.argv[1]), Path(mnist_app.__file__).parent
tracked = subprocess.check_output(["git", "ls-files"], cwd=checkout / "mnist_app", text=True)
missing = [path for path in tracked.splitlines() if not (installed / path).is_file()]
assert not missing, f"The wheel lacks {missing}"
command = str(Path(sys.executable).with_name("mnist-app"))

trained = json.loads(subprocess.check_output([command, "train", "QuickNet", "--json"]))
assert trained["test_accuracy"] > 0.98, trained
subprocess.check_call([command, "export", trained["run"], "space", "--format", "space"])

with subprocess.Popen([command], stdout=subprocess.PIPE, text=True) as server:
    try:
        client = Client(
            re.search(r"http://[^\s?]+", server.stdout.readline())[0], analytics_enabled=False
        )
        for run in ("DigitNet", trained["run"]):
            answer = client.predict([[[0, 0], [60, 0], [25, 100]]], run, api_name="/predict")
            assert answer["text"] == "7", answer
    finally:
        server.terminate()
print("The installed package draws and trains.")
