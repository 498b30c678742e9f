import shutil

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import facesim
from facesim.faces.photos.yaleb import YaleB
from facesim.views.camera import CameraSettings


@pytest.fixture(scope="module")
def two_people(yale_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("yale")
    for person in ("yaleB01", "yaleB02"):
        shutil.copytree(yale_path / person, folder / person)
    (folder / "yaleB02/yaleB02_P00A+070E+45.pgm").unlink()
    return folder


def test_the_signs_of_the_angles_agree_with_the_pixels(yale_path):
    images = facesim.render("faces=yaleb", f"faces.path={yale_path}", "faces.count=5")
    right = images[..., 64:].sum(["y", "x"]) - images[..., :64].sum(["y", "x"])
    aside = right.where((abs(images.azimuth) >= 35) & (abs(images.azimuth) <= 85), drop=True)
    assert aside.size == 5 * 26
    assert (np.sign(aside) == np.sign(aside.azimuth)).all()
    file = np.asarray(Image.open(yale_path / "yaleB01/yaleB01_P00A+070E+00.pgm"), float)
    assert file[:, :84].mean() > 2 * file[:, 84:].mean()
    assert right.sel(face="yaleB01", light="az-070_el+000") < 0
    eyes = images.isel(y=slice(28, 42)).mean(["face", "y", "x"]) / images.mean(["face", "y", "x"])
    assert eyes.sel(light="az+000_el+045") < eyes.sel(light="az+000_el-035")  # the brow's shadow


def test_a_missing_image_is_nan_and_not_wrong(two_people):
    cube = facesim.run(
        "faces=yaleb", f"faces.path={two_people}", "camera.size=32", "models=[correlation]"
    )
    assert cube.correct.sel(face="yaleB02", light="az-070_el+045").isnull().all()
    assert cube.correct.isnull().sum() == 1
    assert cube.trained.sum() == 7


def test_a_copy_in_a_subfolder_does_not_replace_the_original(two_people, tmp_path):
    folder, name = shutil.copytree(two_people, tmp_path / "yale"), "yaleB01_P00A+000E+00.pgm"
    (folder / "zz").mkdir()
    shutil.copy(folder / "yaleB01" / name, folder / "zz")
    found = YaleB(str(folder)).photographs(CameraSettings())
    assert found.left_out["a copy of another picture of the person"] == [f"zz/{name}"]
    shutil.copy(folder / "yaleB01/yaleB01_P00A+000E+45.pgm", folder / "zz" / name)
    Image.open(folder / "zz" / name).rotate(3).save(folder / "zz" / name)
    with pytest.raises(facesim.InputError, match="different pictures under one name"):
        YaleB(str(folder)).photographs(CameraSettings())


def test_a_linked_or_converted_person_does_not_vanish(two_people, tmp_path):
    (tmp_path / "yaleB01").symlink_to(two_people / "yaleB01")
    for file in two_people.glob("yaleB02/*E+00.pgm"):
        Image.open(file).save(tmp_path / f"{file.stem.lower()}.png")
    Image.open(file).save(tmp_path / "yaleB02_P03A+000E+00.pgm")
    found = YaleB(str(tmp_path)).photographs(CameraSettings())
    assert found.labels == ("yaleB01", "yaleB02")
    assert found.left_out == {"not named as a frontal crop": ["yaleB02_P03A+000E+00.pgm"]}


def test_a_table_of_the_same_files_gives_the_same_images(two_people, tmp_path):
    rows = ["file,face,azimuth,elevation,yaw,left_eye_x,left_eye_y,right_eye_x,right_eye_y"]
    for file in two_people.glob("*/*E[+-]??.pgm"):
        angles = f"{-int(file.name[12:16])},{int(file.name[17:20])},0"
        rows.append(
            f"{file.parent.name}/{file.name},{file.parent.name},{angles},35.75,43.5,131.25,43.5"
        )
    (tmp_path / "t.csv").write_text("\n".join(rows))
    shared = f"faces.path={two_people}", "camera.size=32"
    listed = ("faces=photos", f"faces.table={tmp_path / 't.csv'}", "faces.encoding=linear")
    xr.testing.assert_equal(
        facesim.render(*listed, *shared), facesim.render("faces=yaleb", *shared)
    )


def test_inversion_keeps_every_pixel_though_the_crop_is_off_centre(two_people):
    yale = ("faces=yaleb", f"faces.path={two_people}", "camera.size=32", "camera.luminance=0.2")
    upright, inverted = (facesim.render(*yale, f"camera.inverted={v}") for v in (False, True))
    assert not np.array_equal(upright[0, 30] > 0, upright[0, 30, ::-1] > 0)
    assert np.allclose(inverted, upright[:, :, ::-1], atol=1e-6, equal_nan=True)


@pytest.mark.parametrize("content", [b"P5 168 192 255\n" + bytes(999), b"P5 2 2 255\n1234"])
def test_a_truncated_or_uncropped_image_is_named(tmp_path, content):
    (tmp_path / "yaleB01_P00A+000E+00.pgm").write_bytes(content)
    with pytest.raises(facesim.InputError, match=r"yaleB01_P00A\+000E\+00.pgm"):
        facesim.render("faces=yaleb", f"faces.path={tmp_path}")
