"""facesim starts wherever Python does."""

import os
import subprocess
import sys

import pytest

BLUR = """
import numpy as np
from facesim.compute.imaging import filtered
assert filtered(np.ones((3, 3)), np.ones(3), np.ones(3))[1, 1] == 9
"""


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_kernels_run_with_nowhere_to_cache_them():
    # Permissions do not bind root, so this is the check that numba makes of each cache folder.
    read_only = """
from numba.core import caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""
    python(read_only + BLUR)


@pytest.mark.slow
def test_a_run_without_the_compiler_gives_the_same_answers():
    import facesim

    settings = "faces=objects", "faces.count=2", "camera.size=12", "camera.samples=1", "cache=false"
    settings += "lights=list", "lights.directions=[[0,0],[40,10]]"
    mean = facesim.render(*settings).mean().item()
    check = f"assert abs(facesim.render(*{settings}).mean() / {mean} - 1) < 1e-3"
    python(f"import facesim\n{check}", NUMBA_DISABLE_JIT="1")


@pytest.mark.slow
def test_threads_may_be_the_first_to_need_mitsuba():
    pytest.importorskip("mitsuba")
    run = (
        'facesim.render("renderer=mitsuba", "camera.size=8", "lights=mpi", "jobs=4", "cache=false")'
    )
    for _ in range(5):
        python(f"import sys, facesim\nsys.setswitchinterval(1e-5)\n{run}")


def test_the_core_imports_no_test_oracle():
    absent = ["cv2", "statsmodels", "skimage", "torch", "charset_normalizer", "isal"]
    python(f"""
import sys
sys.modules.update(dict.fromkeys({absent}))
import facesim
models = "models=[edges,elastic_patches,feature_matching,cone]"
facesim.run(models, "normalizer=weberface", "camera.size=24", "faces.count=2", "lights=mpi")
""")
