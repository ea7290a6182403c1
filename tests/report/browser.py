"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

PROGRAMS = ["chromium", "google-chrome", "/usr/lib64/chromium-browser/chromium-browser"]
PROGRAM = next(filter(None, map(shutil.which, PROGRAMS)), None)
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-sandbox",  # containers have none to offer, and the pages are the tests' own
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    def __init__(self, profile: Path) -> None:
        redirect = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'  # the pipe is 3 and 4
        self.process = subprocess.Popen(
            ["sh", "-c", redirect, "sh", PROGRAM, *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.unread = b""
        self.events: list[dict] = []
        self.session: dict = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")

    def close(self) -> None:
        self.process.communicate(timeout=60)  # it quits once the pipe closes

    def receive(self) -> dict:
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            if not more:
                raise EOFError("Chromium has quit")
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method: str, **params: object) -> dict:
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            self.events.append(message)
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, script: str) -> Any:  # noqa: ANN401
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["result"].get("description"))
        return reply["result"].get("value")

    def load(self, url: str) -> None:
        self.events.clear()
        self.call("Page.navigate", url=url)
        while all(event["method"] != "Page.loadEventFired" for event in self.events):
            self.events.append(self.receive())

    def open(self, page: Path, where: str = "", width: int = 1280, scheme: str = "light") -> None:
        """Load a report again, and wait until it has drawn itself."""
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        colours = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[colours])
        self.load("about:blank")
        self.load(f"{page.as_uri()}#{where}")
        self.evaluate("""(async () => {
            while (document.querySelector("noscript"))
                await new Promise((go) => setTimeout(go, 20));
        })()""")

    def complaints(self) -> list[dict]:
        """The errors since the page was opened, and its requests for anything but itself."""
        requests = [e for e in self.events if e["method"] == "Network.requestWillBeSent"]
        errors = {"Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"}
        return [e for e in self.events if e["method"] in errors] + [
            e for e in requests[1:] if not e["params"]["request"]["url"].startswith("data:")
        ]
