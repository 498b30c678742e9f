"""Shortening the first run: another process compiles the models' kernels, beside the renderer's.

numba compiles one kernel at a time in a process, but stores each where other processes find it.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.renderers.scene import MATTE, Camera, Effects, Lighting, Mesh

# A tiny run of the default models.
OVERRIDES = (
    f"renderer._target_={__name__}.Domes",
    *("faces.count=3", "faces.albedo=0.7", "camera.size=32", "jobs=1", "cache=false"),
)
_COMMAND = sys.executable, "-P", "-c", f"import facesim; facesim.run(*{OVERRIDES})"
_FIRST_COMPILED = "facesim.renderers.gbuffer"


@dataclass(frozen=True)
class Domes:
    """A renderer with no kernels: it draws every head as a dome of a height of its own."""

    effects: ClassVar[tuple[str, ...]] = ()

    def render(
        self, mesh: Mesh, camera: Camera, lighting: Lighting, effects: Effects = MATTE
    ) -> Array:
        y, x = np.indices((camera.size, camera.size)) / camera.size - 0.5
        normals = np.stack([x, -y, np.full_like(x, 1 + mesh.vertices[0, 2] % 1)])
        return np.tensordot(lighting.directions, normals, 1).clip(0).astype(np.float32)


@contextmanager
def rehearsing() -> Iterator[None]:
    """Starts the tiny run if the work inside has to compile the renderer, with a core to spare."""
    from numba.core import event  # late, as it loads numba

    waiting = threads.count() > 1

    class Starter(event.Listener):
        def on_start(self, compiling: Any) -> None:
            nonlocal waiting
            if waiting and compiling.data["dispatcher"].__module__ == _FIRST_COMPILED:
                waiting, quiet = False, subprocess.DEVNULL
                process = subprocess.Popen(_COMMAND, stdin=quiet, stdout=quiet, stderr=quiet)
                stack.enter_context(process)
                stack.callback(process.kill)

        def on_end(self, compiling: Any) -> None:
            pass

    with ExitStack() as stack, event.install_listener("numba:compile", Starter()):
        yield
