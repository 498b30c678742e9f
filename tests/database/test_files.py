from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import cv2
import numpy as np
import pytest
from PIL import Image

from facesim.database.image_files import png, write_image
from facesim.database.layout import file_names
from facesim.io.pictures import read_picture
from facesim.io.quantize import quantize

CURVES = {
    "srgb": lambda x: np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055),
    "linear": lambda x: x,
    2.2: lambda x: x ** (1 / 2.2),
}


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("encoding", CURVES)
def test_codes_are_the_rounded_curve(encoding, bits):
    spread = [np.geomspace(1e-14, 2, 20_000), np.linspace(-0.1, 1, 20_000), [0, -0.0, np.inf]]
    linear = np.concatenate(spread).astype(np.float32)
    exact = CURVES[encoding](np.clip(linear.astype(float), 0, 1)) * (2**bits - 1)
    assert np.abs(quantize(linear, encoding, bits) - exact).max() < (0.501 if bits == 8 else 0.55)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_other_libraries_read_our_png(tmp_path, kind, channels):
    codes = np.random.default_rng(0).integers(0, np.iinfo(kind).max, (9, 13, channels), kind)
    write_image(tmp_path / "a.png", codes)
    with Image.open(tmp_path / "a.png") as image:
        image.verify()
    order = {1: [0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[channels]
    decoded = np.atleast_3d(cv2.imread(tmp_path / "a.png", cv2.IMREAD_UNCHANGED))
    assert np.array_equal(decoded, codes[..., order])


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_tiff_keeps_every_float(tmp_path, channels):
    values = np.random.default_rng(0).normal(0, 3, (9, 13, channels)).astype(np.float32)
    write_image(tmp_path / "a.tif", values)
    assert np.array_equal(read_picture(tmp_path / "a.tif"), values)


def test_a_png_has_the_same_bytes_wherever_the_stack_lies():
    repeats = (np.arange(k, k + 10) for k in (2, 1, 0))
    codes = np.concatenate([np.arange(50), *repeats]).astype(np.uint8)[None]
    together = Barrier(40)  # so that each thread has its own stack

    def at_depths(depth):
        return {png(codes)}.union(*map(at_depths, [depth - 1] * (depth > 0)))

    with ThreadPoolExecutor(40) as pool:
        found = pool.map(lambda _: (at_depths(100), together.wait())[0], range(40))
        assert len(set().union(*found)) == 1


def test_file_names_are_portable_and_distinct():
    labels = ["f000", "az+045_el-015.5", "../x", "=1+1", "<b>", "Ann", "ann", "nul.a", "a.", "李"]
    assert file_names(labels) == (
        *labels[:2], "x~2", "1_1~3", "b~4", "Ann~5", "ann~6", "nul_a~7", "a~8", "x~9",
    )  # fmt: skip
