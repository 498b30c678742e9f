"""The pyrender back end: OpenGL with shadow maps, headless, on a GPU where there is one.

renderer=pyrender renderer.shadow_map=4096
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ctypes import CDLL
from ctypes.util import find_library
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.renderers.scene import MATTE, Camera, Effects, Lighting, Mesh, SceneError

if TYPE_CHECKING:
    from facesim.renderers.opengl.passes import Passes


@documented
@dataclass(frozen=True)
class Pyrender:
    """OpenGL with shadow maps, on a GPU where there is one.

    On Debian it needs `libegl1` and `libgl1-mesa-dri`, or `libosmesa6`. `EGL_DEVICE_ID` chooses the
    GPU, and `PYOPENGL_PLATFORM` overrides the platform. We have run it on Linux with Mesa's
    software driver only.

    It takes `lights.distance` with attached shadows only, and refuses `capture.gloss`,
    `capture.scatter` and `capture.bounces`.
    """

    shadows: Annotated[
        Literal["cast", "attached"], Meta(description="attached leaves cast shadows out")
    ] = "cast"
    shadow_map: Annotated[int, Meta(ge=256, le=8192, description="texels along a side")] = 2048

    effects: ClassVar[tuple[str, ...]] = ()

    def render(
        self, mesh: Mesh, camera: Camera, lighting: Lighting, effects: Effects = MATTE
    ) -> Array:
        from facesim.renderers.surface import refuse_inside

        effects.require(self)
        if lighting.distance and self.shadows == "cast":
            raise SceneError(
                "renderer=pyrender casts no shadows from near lights (lights.distance): "
                "use renderer=native, or renderer.shadows=attached."
            )
        refuse_inside(mesh, camera, lighting)
        texels = self.shadow_map if self.shadows == "cast" else 0
        drawing = _gl_thread().submit(lambda: _passes().draw(mesh, camera, lighting, texels))
        return drawing.result()


@cache
def _gl_thread() -> ThreadPoolExecutor:
    """A GL context belongs to one thread, whichever thread asks for images."""
    return ThreadPoolExecutor(1, "opengl")


def choose_platform() -> None:
    """Picks a way to OpenGL that needs no display. PyOpenGL reads it once, on import."""
    if sys.platform == "linux":
        os.environ.setdefault("PYOPENGL_PLATFORM", "egl" if find_library("EGL") else "osmesa")


def _load_triton_first() -> None:
    """PyTorch's Triton crashes the process if it loads after Mesa, whose LLVM it takes for its own.

    So it is left alone if the caller has already loaded an LLVM for all libraries to see.
    """
    if sys.platform == "linux" and not hasattr(CDLL(None), "LLVMContextCreate"):
        with suppress(ImportError, OSError):
            import_module("triton")


@cache
def _passes() -> "Passes":
    choose_platform()
    _load_triton_first()
    try:
        from facesim.renderers.opengl.passes import Passes

        return Passes()
    except Exception as error:  # PyOpenGL, EGL and pyglet each fail in their own way
        raise SceneError(
            f"renderer=pyrender found no OpenGL ({type(error).__name__}: {error}). On Debian or "
            "Ubuntu: apt install libegl1 libgl1-mesa-dri (or libosmesa6)."
        ) from error
