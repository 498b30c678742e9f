import numpy as np
import pytest

from facesim.faces.morphable.model_cache import parsed_once


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives the numbers in numbers.txt, and how often the file has been parsed."""
    monkeypatch.setenv("FACESIM_CACHE", str(tmp_path / "cache"))
    file, parses = tmp_path / "numbers.txt", []
    file.write_text("1 2 3")

    def parse():
        parses.append(file)
        return {"numbers": np.loadtxt(file)}

    return lambda: (parsed_once("test", [file], parse)["numbers"].tolist(), len(parses))


def test_a_file_is_parsed_again_only_when_it_changes(load, tmp_path):
    assert load() == load() == ([1, 2, 3], 1)
    (tmp_path / "numbers.txt").write_text("4 5")
    assert load() == load() == ([4, 5], 2)


@pytest.mark.parametrize("kept", [0, 3, 100, -10])
def test_a_truncated_entry_is_replaced(load, tmp_path, kept):
    load()
    (entry,) = (tmp_path / "cache/models").iterdir()
    entry.write_bytes(entry.read_bytes()[:kept])
    assert load() == load() == ([1, 2, 3], 2)


def test_a_cache_that_cannot_be_written_costs_only_time(load, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert load() == ([1, 2, 3], 1)
