"""Properties of the image readers, over seeded random pictures."""

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from facesim import InputError
from facesim.io.pictures import picture_size, read_picture

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)
FORMATS = [(".png", "u1"), (".png", "u2"), (".tif", "u1"), (".tif", "u2"), (".tif", "f4")]
FORMATS += [(".bmp", "u1")]


@st.composite
def pictures(draw):
    suffix, kind = draw(st.sampled_from(FORMATS))
    shape = draw(st.tuples(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3])))
    values = np.random.default_rng(draw(st.integers(0, 99))).integers(0, 2**16, shape)
    return suffix, values.astype(kind)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@SEEDED
@given(pictures(), st.floats(0, 1))
def test_a_picture_is_read_exactly_and_a_part_of_one_is_never_misread(tmp_path_factory, made, kept):
    suffix, values = made
    file = tmp_path_factory.getbasetemp() / f"picture{suffix}"
    cv2.imwrite(file, values[..., ::-1])
    assert np.array_equal(read_picture(file), values)
    assert picture_size(file) == values.shape[1::-1]
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    try:
        outcome = np.array_equal(read_picture(file), values)  # only a trailer was lost
    except InputError as error:
        outcome = file.name in str(error)
    assert outcome


@pytest.mark.parametrize("kind", ["u1", "u2"])
@pytest.mark.parametrize(
    ("name", "options"), [("a.png", {}), ("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"})]
)
def test_every_orientation_is_applied_at_every_depth(tmp_path, kind, name, options):
    stored = np.arange(12).reshape(3, 4).astype(kind)
    for orientation in range(1, 9):
        image = Image.fromarray(stored)
        image.getexif()[ExifTags.Base.Orientation] = orientation
        shown = ImageOps.exif_transpose(image)
        image.save(tmp_path / name, exif=image.getexif(), **options)
        assert np.array_equal(read_picture(tmp_path / name)[..., 0], shown), orientation
        assert picture_size(tmp_path / name) == shown.size


@pytest.mark.parametrize(("shape", "colors"), [((5, 6), "miniswhite"), ((5, 6, 4), "separated")])
def test_a_deep_negative_or_cmyk_tiff_is_refused(tmp_path, shape, colors):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros(shape, np.uint16), photometric=colors)
    with pytest.raises(InputError, match=f"a.tif .* {colors.upper()}"):
        read_picture(tmp_path / "a.tif")
