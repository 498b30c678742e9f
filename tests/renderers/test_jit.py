import os
import subprocess
import sys

import pytest

HEADER = "from facesim.compute.jit import kernel\n"
PROGRAM = "from outer import twice; print(twice(), sum(twice.stats.cache_hits.values()))"


@pytest.mark.slow
def test_a_cached_kernel_is_reused_until_one_that_it_calls_changes(tmp_path):
    """The folder takes no cache, as in a read-only installation."""
    (tmp_path / "__pycache__").write_text("a file is in the way")
    outer = HEADER + "from inner import once\n@kernel\ndef twice():\n    return 2 * once()\n"
    (tmp_path / "outer.py").write_text(outer)
    home = {"XDG_CACHE_HOME": str(tmp_path / "home")}

    def run(value):
        (tmp_path / "inner.py").write_text(f"{HEADER}@kernel\ndef once():\n    return {value}\n")
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | home).split()

    assert [run(1), run(1), run(4)] == [[b"2", b"0"], [b"2", b"1"], [b"8", b"0"]]


@pytest.mark.slow
def test_a_process_that_dies_while_storing_a_kernel_leaves_no_older_one_in_use(tmp_path):
    def run(value, before=""):
        (tmp_path / "outer.py").write_text(f"{HEADER}@kernel\ndef twice():\n    return {value}\n")
        command = [sys.executable, "-B", "-c", before + PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path).split()[:1]

    die = "import os, numba.core.caching as c; "
    die += "c.IndexDataCacheFile._save_data = lambda *_: os._exit(0); "
    assert [run(1), run(2, die), run(2)] == [[b"1"], [], [b"2"]]
