import pandas as pd
import pytest
from PIL import Image

import facesim
from facesim.psychophysics import pairs


@pytest.mark.parametrize("key", ["match=[mean]", "jitter=1", "cutout=true", "depth=-1"])
def test_pairs_refuses_what_it_cannot_do_to_one_picture_alone(tmp_path, key):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    table = pd.DataFrame({"file_1": ["a.png"], "file_2": ["a.png"]})
    with pytest.raises(
        facesim.InputError, match=rf"camera\.{key.partition('=')[0]} (would|needs a 3D)"
    ):
        pairs(table, f"camera.{key}", images=tmp_path)


def test_python_refuses_the_overrides_that_the_command_does():
    table = pd.DataFrame({"file_1": ["a.png"], "file_2": ["a.png"]})
    with pytest.raises(facesim.InputError, match="split=single_frontal has no effect"):
        pairs(table, "split=single_frontal")
