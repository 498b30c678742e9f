"""Sets of photographs as they circulate: each gives its clean twin's images, or names the cause."""

import shutil

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

import facesim
from facesim import InputError
from facesim.faces.photos.source import Photos
from facesim.views.camera import CameraSettings

CAMERA = CameraSettings(size=32)
OWN_COPY = "a copy of another picture of the person"


@pytest.fixture(scope="module")
def pictures():
    """(3 people, 4 pictures, 32, 26) tight crops."""
    lights = "lights=list", "lights.directions=[[0,0],[30,10],[-30,10],[0,40]]"
    images = facesim.render("faces.count=3", "camera.size=32", "camera.aperture=none", *lights)
    return np.uint8(255 * images.values[..., 3:29] ** (1 / 2.2))


def save(folder, pictures, name, kind="PNG"):
    for person, shot in np.ndindex(pictures.shape[:2]):
        file = folder / (name(person, shot) if callable(name) else name.format(person, shot))
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pictures[person, shot]).save(file, kind)
    return folder


def found(place, **keys):
    return Photos(str(place), **keys).photographs(CAMERA)


def images(photographs):
    return np.array([photographs.read(*cell) for cell in np.argwhere(photographs.present)])


@pytest.fixture
def clean(pictures, tmp_path):
    return save(tmp_path / "clean", pictures, "s{}/{}.png")


@pytest.mark.parametrize(
    ("name", "kind", "pattern"),
    [
        ("s{0}/s{0}.light{1}", "GIF", None),
        ("s{}/{}", "TIFF", None),
        (lambda p, k: f"s{p}/{k}.png" if p else f"s0/s0.light{k}", "PNG", None),
        (lambda p, k: f"s{p}/{k}.png" if p else f"s0/from the lab/{k}.png", "PNG", None),
        (lambda p, k: f"s{p}/session{k // 2}/{k % 2}.png", "PNG", None),
        (lambda p, k: f"2024-05-0{k // 2}/s{p}/{k % 2}.png", "PNG", None),
        ("archive/faces/s{}/{}.png", "PNG", None),
        ("s{}.light{}", "GIF", None),
        ("faces/s{}_0{}.pgm", "PPM", None),
        ("{1}-s{0}.bmp", "BMP", "*-FACE"),
        ("group{0}/s{0}/{1}.png", "PNG", "*/FACE/*"),
        ("s{}{}.png", "PNG", "(?P<face>..)."),
    ],
)
def test_a_layout_gives_the_images_of_its_clean_twin(pictures, clean, name, kind, pattern):
    other = found(save(clean.parent / "other", pictures, name, kind), pattern=pattern)
    assert other.labels == ("s0", "s1", "s2")
    assert np.allclose(images(other), images(found(clean)), atol=1e-6)
    assert not other.left_out


def test_a_pattern_gives_lights_and_names_what_it_does_not_match(pictures, tmp_path):
    save(tmp_path, pictures, "ann_{}_az-{}0_el5.png")
    (tmp_path / "ann_1_az-20_el5.png").rename(tmp_path / "odd.png")
    photographs = found(tmp_path, pattern="FACE_azAZIMUTH_elELEVATION")
    assert photographs.labels == ("ann_0", "ann_1", "ann_2")
    assert photographs.lights.angles.tolist() == [[-30, 5], [-20, 5], [-10, 5], [0, 5]]
    assert np.argwhere(~photographs.present).tolist() == [[1, 0, 1]]
    assert photographs.left_out == {"faces.pattern does not match": ["odd.png"]}


@pytest.mark.parametrize(
    ("name", "pattern", "message"),
    [
        ("light{1}_p{0}.png", None, r"faces.pattern=FACE_\*"),
        (lambda p, k: f"{'train' if k else 'test'}/s{p}/{k}.png", None, "one person or two"),
        ("s{}_{}.png", "FACE-LIGHT", "matches no picture"),
        ("s{}_{}.png", "*_LIGHT", "where the person is named"),
        ("s{}_{}.png", "FACE_FACE", "cannot be read"),
        ("s{}_{}.png", "(?P<face>..)_(?P<lite>.)", "lite is not one of"),
    ],
)
def test_a_layout_that_leaves_doubt_is_refused(pictures, tmp_path, name, pattern, message):
    with pytest.raises(InputError, match=message):
        found(save(tmp_path, pictures, name), pattern=pattern)


def test_every_file_that_is_not_used_is_named(pictures, clean):
    twin = images(found(clean))
    save(clean, pictures[:1, :1, ::2, ::2], "s{}/small/{}.png")
    for name in ("sheet.png", "s1/4.png.bad", "s1/._0.png", "__MACOSX/s1/0.png"):
        save(clean, 255 - pictures[:1, :1], name)
    (clean / "s2/clip.mov").write_text("video")
    photographs = found(clean)
    assert np.array_equal(images(photographs), twin)
    assert photographs.left_out == {
        "marked .bad": ["s1/4.png.bad"],
        "not a picture": ["s2/clip.mov"],
        "not directly in a person's folder": ["s0/small/0.png", "sheet.png"],
    }


@pytest.mark.parametrize("name", ["s0/0.png", "s0/subject01.happy", "table.csv"])
def test_a_git_lfs_pointer_is_called_one(clean, name):
    (clean / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    with pytest.raises(InputError, match=f"{name} is a Git LFS pointer"):
        found(clean)


def test_a_stack_of_pictures_is_not_read_as_its_first(pictures, clean):
    tifffile.imwrite(clean / "s0/more.tif", pictures[0], photometric="minisblack")
    with pytest.raises(InputError, match="holds 4 pictures"):
        found(clean)


def test_a_tight_crop_keeps_its_corners_unless_the_oval_is_asked_for(clean):
    source = "faces=photos", f"faces.path={clean}", "camera.size=32"
    assert facesim.render(*source).values[:, 0, 0, 3:29].all()
    assert not facesim.render(*source, "camera.aperture=oval").values[:, 0, 0].any()


def test_copies_are_left_out_in_whatever_file_they_come(pictures, clean):
    twin = found(clean)
    shutil.copy(clean / "s0/0.png", clean / "s0/7.png")
    Image.fromarray(pictures[1, 1]).convert("RGB").save(clean / "s1/1b.bmp")
    photographs = found(clean)
    assert photographs.lights.labels == twin.lights.labels
    assert np.array_equal(images(photographs), images(twin))
    assert photographs.left_out == {OWN_COPY: ["s0/7.png", "s1/1b.bmp"]}


def test_the_copy_that_is_kept_is_the_frontal_one(pictures, tmp_path):
    save(tmp_path, pictures, "s{}_-{}0_0.png")
    shutil.copy(tmp_path / "s1_-00_0.png", tmp_path / "s1_-30_0.png")
    photographs = found(tmp_path, pattern="FACE_AZIMUTH_ELEVATION")
    assert photographs.left_out == {OWN_COPY: ["s1_-30_0.png"]}


def test_a_picture_under_two_people_is_left_out_of_both(clean):
    shutil.copy(clean / "s0/3.png", clean / "s1/9.png")
    shutil.copytree(clean / "s2", clean / "s3")
    photographs = found(clean)
    assert photographs.labels == ("s0", "s1", "s2")
    assert photographs.present.sum((1, 2)).tolist() == [3, 4, 4]
    assert photographs.left_out == {
        "the same picture under two people": ["s0/3.png", "s1/9.png"],
        "a person who is a copy of another": [f"s3/{k}.png" for k in range(4)],
    }


def test_two_heads_in_one_photograph_are_not_copies(tmp_path):
    group = Image.fromarray(np.random.default_rng(0).integers(0, 255, (60, 120), np.uint8))
    rows = ["file,face,left_eye_x,left_eye_y,right_eye_x,right_eye_y"]
    for face, x in (("a", 20), ("b", 80)):
        group.save(tmp_path / f"{face}.png")
        rows.append(f"{face}.png,{face},{x},20,{x + 20},20")
    (tmp_path / "t.csv").write_text("\n".join(rows))
    assert found(tmp_path).labels == ("a", "b")


def matlab_layouts(pictures):
    stack, people = pictures.reshape(12, 32, 26), np.repeat([1.0, 2, 3], 4)
    columns = stack.transpose(0, 2, 1).reshape(12, -1)
    return {
        "fea": {"fea": columns.astype(float), "gnd": people[:, None], "isTest": people % 2},
        "numpy": {"X": stack.reshape(12, -1), "Y": people},
        "unit": {"data": columns.T / 255, "labels": people},
        "counts": {"faces": columns.T, "nfaces": [4, 4, 4], "n": 32, "m": 26},
        "stack": {"images": stack.transpose(1, 2, 0), "label": people},
        "grid": {"I": pictures.transpose(2, 3, 1, 0)},
    }


@pytest.mark.parametrize("layout", ["fea", "numpy", "unit", "counts", "stack", "grid", "7.3"])
def test_a_matlab_file_gives_the_images_of_its_clean_twin(pictures, clean, layout):
    file = clean.parent / "mat/faces.mat"
    file.parent.mkdir()
    if layout == "7.3":
        with h5py.File(file, "w", userblock_size=512) as top:
            top.update({name: v.T for name, v in matlab_layouts(pictures)["fea"].items()})
    else:
        savemat(file, matlab_layouts(pictures)[layout])
    for place in (file, file.parent):
        assert found(place).labels == ("1", "2", "3")
        assert np.allclose(images(found(place)), images(found(clean)), atol=1e-6)


def test_a_matlab_file_that_cannot_be_understood_says_why(pictures, tmp_path):
    good, file = matlab_layouts(pictures)["fea"], tmp_path / "faces.mat"
    for variables, message in [
        ({"fea": good["fea"]}, "nothing says who"),
        (good | {"fea": good["fea"] - 100}, "standardised"),
        (good | {"fea": good["fea"][:, :-3]}, "form no image"),
        (good | {"test_labels": good["gnd"][:5]}, "several sets"),
        ({"set": good}, "structs are not read"),
    ]:
        savemat(file, variables)
        with pytest.raises(InputError, match=message):
            found(file)
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(InputError, match=r"faces\.mat cannot be read"):
        found(file)
