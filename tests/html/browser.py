"""Drives headless Chromium over its DevTools pipe, so that it needs no port and no driver."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --remote-debugging-pipe --no-sandbox --disable-gpu --no-first-run --disable-background-networking "
    "--disable-component-update --disable-dev-shm-usage --hide-scrollbars "
    "--disable-features=IsolateSandboxedIframes"
)
KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9}
SHIFT = 8
PATIENCE_SECONDS = 120


class Browser:
    def __init__(self) -> None:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium reads descriptor 3 and writes descriptor 4.
        command = (
            f'exec "$0" {FLAGS} --host-resolver-rules="MAP * ~NOTFOUND" --user-data-dir="$1" 3<&0 4>&1 &>/dev/null'
        )
        self.process = subprocess.Popen(
            ["bash", "-c", command, str(CHROMIUM), self.profile.name], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.unread = b""
        self.calls = 0
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        """Chromium ends when its pipe does."""
        self.process.communicate(timeout=PATIENCE_SECONDS)
        self.profile.cleanup()

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)
            piece = os.read(self.process.stdout.fileno(), 1 << 20) if ready else b""
            if not piece:
                raise RuntimeError("Chromium does not answer")
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def seen(self, method: str) -> list[Any]:
        """The parameters of these events since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def errors(self) -> list[Any]:
        return self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")

    def open(self, page: Path, view: str = "", width: int = 1280, height: int = 800, theme: str = "light") -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        self.events.clear()
        # A new query makes it load the page again, even if only the view differs.
        self.call("Page.navigate", url=f"{page.resolve().as_uri()}?{self.calls}#{view}")
        while not self.seen("Page.loadEventFired"):
            self.receive()
        self.settle()

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["result"].get("description"))
        return reply["result"].get("value")

    def settle(self) -> None:
        """Waits until what was asked for is painted."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))")

    def each(self, selector: str, expression: str = "e.textContent") -> Any:
        """`expression` for each element `e` that matches."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def focus(self, selector: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def place(self, selector: str, across: float, down: float) -> dict[str, float]:
        box = self.evaluate(
            f"{{const e = document.querySelector({json.dumps(selector)});"
            "e.scrollIntoView({block: 'nearest'}); e.getBoundingClientRect().toJSON()}"
        )
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def mouse(self, kind: str, place: dict[str, float]) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def click(self, selector: str, across: float = 0.5, down: float = 0.5) -> None:
        """Clicks the first match, at these shares of its width and height."""
        place = self.place(selector, across, down)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, place)
        self.settle()

    def figures(self, selector: str) -> dict[str, str]:
        """The labels and values of a definition list."""
        return dict(self.each(f"{selector} > div", "[e.firstChild.textContent, e.lastChild.firstChild.textContent]"))

    def drag(self, selector: str, start: float, end: float, down: float) -> None:
        """Drags sideways over the first match. The places are shares of its width and height."""
        self.mouse("mousePressed", self.place(selector, start, down))
        for kind in ("mouseMoved", "mouseReleased"):
            self.mouse(kind, self.place(selector, end, down))
        self.settle()

    def press(self, *keys: str, shift: bool = False) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in ("keyDown", "keyUp"):
                code = KEY_CODES.get(key, 0)
                event = {"key": key, "text": text, "windowsVirtualKeyCode": code, "modifiers": SHIFT if shift else 0}
                self.call("Input.dispatchKeyEvent", type=kind, **event)
            # A key may change the address, which the page hears of only later.
            self.settle()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
