import cv2
import numpy as np
import pytest
import tifffile
import xarray as xr
from PIL import Image

import facesim
from facesim import InputError
from facesim.faces.photos.source import Photos
from facesim.io.pictures import read_picture
from facesim.views.camera import EYES, CameraSettings

HEADER = "file,face,azimuth,elevation"
ROWS = [
    f"in/{face}{k}.png,{face},{azimuth},{elevation}"
    for face in ("Zoë", "s2", "s10")
    for k, (azimuth, elevation) in enumerate([(0, 0), (-22.5, 10), (45, -7.25), (70, 0)])
]
CLEAN = "\n".join([HEADER, *ROWS])
WHOLE = ("camera.size=16", "camera.aperture=none")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    random = np.random.default_rng(0)
    for row in ROWS:
        Image.fromarray(random.integers(0, 256, (20, 20), np.uint8)).save(
            tmp_path / row.split(",")[0]
        )
    return tmp_path


def photos(folder, table):
    (folder / "table.csv").write_bytes(table.encode())
    return "faces=photos", f"faces.path={folder}"


def cube_of(folder, table):
    return facesim.run(*photos(folder, table), *WHOLE, "models=[correlation]")


def only(file, *overrides, columns="", cells=""):
    source = photos(file.parent, f"file,face{columns}\n{file.name},a{cells}")
    return facesim.render(*source, *overrides).values[0, 0]


def test_a_table_as_spreadsheets_save_it_gives_the_same_cube(folder):
    clean = cube_of(folder, CLEAN)
    assert clean.face.values.tolist() == ["Zoë", "s2", "s10"]
    assert clean.light.values[:2].tolist() == ["az-022.5_el+010", "az+000_el+000"]
    assert clean.trained.values.tolist() == [True, True, False, False]
    rows = [
        row.replace(",", ";").replace(".5", ",5").replace(".25", ",25").replace("/", "\\")
        for row in reversed(ROWS)
    ]
    saved = ["\ufeffOur study;;;", "", "File;FACE;Azimuth (°);Elevation", ";;;", *rows, ";;;"]
    xr.testing.assert_identical(cube_of(folder, "\r\n".join(saved)), clean)


def test_a_missing_photograph_is_nan(folder):
    missing = cube_of(folder, "\n".join([HEADER, *ROWS[:-1]])).correct.isnull().squeeze()
    assert np.argwhere(missing.values).tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("in/s21.png", "in/gone.png", "row 7: .*gone.png does not exist"),
        ("in/s21.png", "in/s20.png", "row 7 has the same file as .*row 6"),
        ("s2,-22.5,10", "s2,0,0", "row 7 has the same face, pose and light as .*row 6"),
        ("s2,-22.5,10", "s2,,10", "row 7: azimuth is missing"),
        ("s2,-22.5,10", "s2,,", "row 7 has no light"),
        ("s2,-22.5,10", "s2,0,100", "row 7: elevation is 100"),
        ("s2,-22.5,10", "S2,-22.5,10", "row 7: the face 'S2' is 's2' elsewhere"),
        ("azimuth,elevation", "azimut,elevaton", "azimut would be ignored"),
        ("azimuth,elevation", "az,el", "Did you mean azimuth"),
        ("azimuth,elevation", "eye1x,eye1y", "Did you mean left_eye_x"),
    ],
)
def test_a_faulty_table_is_refused_with_the_row_and_the_cause(folder, old, new, message):
    photos(folder, CLEAN.replace(old, new))
    with pytest.raises(InputError, match=message):
        Photos(str(folder)).photographs(CameraSettings())


def test_everyday_photographs_need_only_a_folder_for_each_person(tmp_path):
    random = np.random.default_rng(0)
    for person, count in (("ann", 4), ("bo", 5)):
        (tmp_path / person).mkdir()
        look = random.integers(0, 200, (24, 20, 3))
        for k in range(count):
            shot = (look + random.integers(0, 50, look.shape)).astype(np.uint8)
            Image.fromarray(shot).save(tmp_path / person / f"{k}.JPG")
    for split in ("split=own", "split=random"):
        source = ("faces=photos", f"faces.path={tmp_path}", "models=[correlation]")
        cube = facesim.run(*source, *WHOLE, split)
        assert cube.trained.sum() == 2
        assert cube.azimuth.isnull().all()
        assert cube.correct.count() == cube.correct.sum() == 9


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_grey_levels_are_decoded(tmp_path, name, kind):
    top = np.iinfo(kind).max
    cv2.imwrite(tmp_path / name, np.full((16, 16), top // 2, kind))
    value = top // 2 / top
    expected = {"null": ((value + 0.055) / 1.055) ** 2.4, "linear": value, "2.2": value**2.2}
    for encoding, linear in expected.items():
        image = only(tmp_path / name, *WHOLE, f"faces.encoding={encoding}")
        assert image == pytest.approx(linear, abs=1e-6)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bit_colour_keeps_its_depth_and_its_channels(tmp_path, name):
    cv2.imwrite(tmp_path / name, np.full((16, 16, 3), [3, 20001, 40002], np.uint16))  # BGR
    image = only(tmp_path / name, *WHOLE, "faces.encoding=linear", "camera.color=true")
    assert image[8, 8] * 65535 == pytest.approx([40002, 20001, 3], abs=0.01)


@pytest.mark.parametrize("eyes", [(100, 90, 180, 90), (90, 120, 200, 80), (150, 100, 110, 90)])
def test_the_eyes_land_where_an_aligned_head_has_them(tmp_path, eyes):
    rows, columns = np.mgrid[:260, :300]
    spots = sum(
        np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 30) for x, y in (eyes[:2], eyes[2:])
    )
    tifffile.imwrite(tmp_path / "a.tif", spots.astype(np.float32))
    image = only(
        tmp_path / "a.tif",
        "camera.size=64",
        "camera.aperture=none",
        columns=",left_eye_x,left_eye_y,right_eye_x,right_eye_y",
        cells=",{},{},{},{}".format(*eyes),
    )
    rows, columns = np.mgrid[:64, :64]
    for half, eye in zip((columns < 32, columns >= 32), EYES, strict=True):
        found = [np.average(axis, weights=image * half) for axis in (columns, rows)]
        assert found == pytest.approx(CameraSettings(size=64).project(eye), abs=0.05)


def test_a_photograph_stands_as_its_exif_says(tmp_path):
    upright = np.zeros((32, 16), np.uint8)
    upright[:16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "a.jpg", exif=exif)
    image = only(tmp_path / "a.jpg", *WHOLE)
    assert image[2, 8] > 0.9 > 0.1 > image[13, 8]
    assert not image[:, :4].any()


@pytest.mark.parametrize("name", ["Zoe\u0308", "Zoë\u200b", "Zoë\0"])
def test_names_that_look_the_same_are_not_two_people(folder, name):
    with pytest.raises(InputError, match="Spell one face one way"):
        cube_of(folder, CLEAN.replace(",Zoë,", f",{name},", 1))


def test_a_phones_photograph_is_not_silently_left_out(folder):
    (folder / "in/IMG_1.HEIC").write_bytes(b"")
    with pytest.raises(InputError, match=r"IMG_1\.HEIC is in a format"):
        facesim.render("faces=photos", f"faces.path={folder}")


def test_no_picture_shows_more_of_the_frame_than_another(tmp_path):
    for name, shape in (("a", (32, 16)), ("b", (16, 32))):
        Image.fromarray(np.full(shape, 255, np.uint8)).save(tmp_path / f"{name}.png")
    images = facesim.render(*photos(tmp_path, "file,face\na.png,a\nb.png,b"), *WHOLE).values
    assert np.array_equal(images[0], images[1])
    assert images[0].sum() == pytest.approx(8 * 8)


@pytest.mark.parametrize("kept", [0, 0.6])
@pytest.mark.parametrize(
    "name", ["8.png", "16.png", "8.jpg", "8.tif", "16.tif", "32.tif", "8.pgm", "16.pgm", "8.bmp"]
)
def test_a_truncated_image_is_an_error_that_names_it(tmp_path, name, kept):
    file, kind = tmp_path / name, {"8": "u1", "16": "u2", "32": "f4"}[name.split(".")[0]]
    cv2.imwrite(file, np.random.default_rng(0).integers(0, 255, (64, 64)).astype(kind))
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(InputError, match=name):
        only(file) if name == "8.jpg" else read_picture(file)
