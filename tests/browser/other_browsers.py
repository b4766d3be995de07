"""Debian's Firefox and WebKitGTK, driven by Selenium, with nothing going on in the background."""

import contextlib
import json
import os
import socket
import subprocess
import time
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.webdriver.remote.command import Command

from tests.support import file_server, free_port

PATIENCE = 180  # seconds
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.proxy.failover_direct": False,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


class Marionette:
    """Debian 12 has no geckodriver. Firefox takes the same commands itself, under other names."""

    NAMES = {  # noqa: RUF012
        Command.NEW_SESSION: "NewSession",
        Command.GET: "Navigate",
        Command.W3C_EXECUTE_SCRIPT: "ExecuteScript",
        Command.W3C_ACTIONS: "PerformActions",
    }

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.receive()  # its greeting

    def execute(self, command, parameters):
        message = json.dumps([0, 0, f"WebDriver:{self.NAMES[command]}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result if "value" in result else {"value": result}

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))


@contextlib.contextmanager
def started(command, port, **environment):
    """Yields a connection to the program, once it listens."""
    kept = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=kept | environment, **quiet) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while (connection := socket.socket()).connect_ex(("127.0.0.1", port)):
                connection.close()
                assert process.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.1)
            with connection:
                connection.settimeout(PATIENCE)
                yield connection
        finally:
            process.terminate()


@contextlib.contextmanager
def firefox(folder):
    port = free_port()
    with file_server(folder) as dead_end:  # the proxy for whatever is not on this machine
        settings = QUIET_FIREFOX | {"marionette.port": port, "network.proxy.type": 1}
        for kind in ("http", "ssl"):
            settings[f"network.proxy.{kind}"] = "127.0.0.1"
            settings[f"network.proxy.{kind}_port"] = urlsplit(dead_end).port
        lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items())
        (folder / "user.js").write_text("".join(lines))
        options = ["--headless", "--marionette", "--no-remote", "--window-size=1366,900"]
        command = ["firefox-esr", *options, "--profile", folder]
        with started(command, port, HOME=str(folder), MOZ_CRASHREPORTER_DISABLE="1") as connection:
            yield webdriver.Remote(Marionette(connection), options=webdriver.FirefoxOptions())


@contextlib.contextmanager
def webkit(folder):
    """Driven like this, its window is a private one. It has no updates and no telemetry."""
    screen = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp"]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, text=True) as display:
        try:
            port, number = free_port(), display.stdout.readline().strip()
            command = ["WebKitWebDriver", f"--port={port}", "--host=127.0.0.1"]
            with started(command, port, HOME=str(folder), DISPLAY=f":{number}"):
                options = webdriver.WebKitGTKOptions()
                with webdriver.Remote(f"http://127.0.0.1:{port}", options=options) as browser:
                    browser.set_window_size(1366, 900)
                    yield browser
        finally:
            display.terminate()
