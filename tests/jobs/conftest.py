import sys

import pytest

PLUGINS = '''
import os
import signal
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from facesim.models.image.correlation import Correlation
from facesim.renderers.native import Native

HERE = Path(__file__).parent


def note(name, line):
    with (HERE / name).open("a") as log:
        log.write(f"{line}\\n")


@dataclass(frozen=True)
class Counting:
    """Notes each head that it renders under many lights."""

    effects = Native.effects

    def render(self, mesh, camera, lighting, effects):
        if len(lighting) > 20:
            note("renders.log", sha256(mesh.vertices.tobytes()).hexdigest())
        return Native().render(mesh, camera, lighting, effects)


@dataclass(frozen=True)
class Fragile:
    """Correlation, which for seed 1 does what the file `fault` says."""

    def fit(self, training):
        if training.camera.size != 16:  # the trial that precedes a run
            note("fits.log", f"{training.seed} {os.getpid()}")
        fault = (HERE / "fault").read_text() if training.seed == 1 else ""
        if fault == "raise":
            raise ZeroDivisionError("no luck")
        if fault == "interrupt":
            raise KeyboardInterrupt
        if fault == "die":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        while fault == "hang":
            signal.pause()
        return Correlation().fit(training)


@dataclass(frozen=True)
class Dividing:
    by: int = 0

    def fit(self, training):
        return Correlation().fit(training) if 1 / self.by else None
'''


class Lab:
    """A user's folder of options."""

    def __init__(self, folder):
        self.folder, self.dir = folder, str(folder)
        self.write("lab_plugins.py", PLUGINS)
        self.write("fault", "")
        self.write("renderer/counting.yaml", "_target_: lab_plugins.Counting")
        self.write("models/dividing.yaml", "dividing: {_target_: lab_plugins.Dividing}")
        self.write("models/fragile.yaml", "fragile: {_target_: lab_plugins.Fragile}")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def experiment(self, name, text):
        self.write(f"experiment/{name}.yaml", f"# @package _global_\n{text}")

    def take(self, log):
        """The lines noted since the last call."""
        file = self.folder / f"{log}.log"
        lines = file.read_text().splitlines() if file.exists() else []
        file.unlink(missing_ok=True)
        return lines


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FACESIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield Lab(tmp_path / "lab")
    sys.modules.pop("lab_plugins", None)


@pytest.fixture
def plain_reports(monkeypatch):
    """Spares this process the drawing of reports, which the report's own tests cover."""
    monkeypatch.setattr("facesim.report.examples.save_examples", lambda *_: None)
    monkeypatch.setattr(
        "facesim.report.page.write_report", lambda _, top: (top / "report.html").touch()
    )
