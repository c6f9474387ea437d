"""A tab of Chromium, the size of a phone and on New York's time."""

import base64
import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

# Chromium takes DevTools commands on descriptor 3 and answers on 4. It is kept from looking up any host.
START = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&0', "sh", "--headless", "--remote-debugging-pipe", "--disable-gpu"]
START += ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
START += ["--host-resolver-rules=MAP * ~NOTFOUND"]


class Tab:
    def __init__(self, pipe):
        self.pipe, self.unread, self.events, self.session = pipe, b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setTimezoneOverride", timezoneId="America/New_York")
        self.call("Emulation.setDeviceMetricsOverride", width=360, height=740, deviceScaleFactor=1, mobile=True)

    def receive(self):
        while b"\0" not in self.unread:
            self.unread += self.pipe.recv(1 << 16) or pytest.fail("Chromium stopped")
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        assert self.events[-1].get("method") != "Runtime.exceptionThrown", message
        return self.events[-1]

    def call(self, method, **params):
        self.pipe.sendall(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        return answer["result"]

    def open(self, path, address=""):
        self._load("Page.navigate", url="about:blank")  # or another address in the same file would load nothing
        self._load("Page.navigate", url=path.as_uri() + address)

    def reload(self):
        self._load("Page.reload")

    def _load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not any(event.get("method") == "Page.loadEventFired" for event in self.events):
            self.receive()

    def go(self, steps):
        """Back or forward, within one page."""
        self.run(f"new Promise((done) => {{ addEventListener('popstate', done); history.go({steps}); }})")
        self.settle()

    def printed(self):
        """The page as a PDF, with the usual settings, which leave backgrounds out."""
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def run(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def read(self, selector, value="textContent"):
        return self.run(f"[...document.querySelectorAll({selector!r})].map((found) => found.{value})")

    def click(self, selector):
        assert self.read(selector, "click()")
        self.settle()

    def settle(self):
        self.run("new Promise(requestAnimationFrame).then(() => new Promise(setTimeout))")

    def press(self, *keys):
        """The text of what has the focus afterwards."""
        for key in keys:
            code, text = {"Tab": (9, ""), "Enter": (13, "\r")}[key]
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code, text=text)
            self.settle()
        return self.run("document.activeElement.textContent")


@contextmanager
def chromium(profile):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    ours, theirs = socket.socketpair()
    ours.settimeout(120)
    flags = [f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    with subprocess.Popen(START + flags, stdin=theirs), ours:  # it ends when its pipe closes
        theirs.close()
        yield Tab(ours)
