import subprocess
import sys

import numba
import pytest

import facesim
from facesim.compute import threads
from facesim.jobs import rehearsal


def compile_in(module):
    def kernel():
        return 1

    kernel.__module__ = module
    numba.njit(kernel)()


@pytest.mark.parametrize(
    ("module", "cores", "expected"),
    [("facesim.renderers.gbuffer", 2, 1), ("facesim.renderers.gbuffer", 1, 0), (__name__, 2, 0)],
)
def test_one_process_starts_when_the_renderer_compiles_and_ends_with_the_job(
    module, cores, expected, monkeypatch
):
    started, start = [], subprocess.Popen

    def spy(command, **streams):
        started.append(start(command, **streams))
        return started[-1]

    monkeypatch.setattr(
        rehearsal, "_COMMAND", (sys.executable, "-c", "__import__('time').sleep(60)")
    )
    with threads.limited(cores), rehearsal.rehearsing():
        monkeypatch.setattr(subprocess, "Popen", spy)
        compile_in(module)
        compile_in(module)
    assert len(started) == expected
    assert all(process.returncode for process in started)


def test_the_rehearsal_trains_every_default_model():
    """Its own process is silent, so a fault would show only as a slow first run."""
    assert facesim.run(*rehearsal.OVERRIDES).failure.values.tolist() == [""] * 6
