import json
import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray as xr
from PIL import Image

import facesim
from facesim.cli import main
from facesim.commands.render import ground_truth
from facesim.database import face_files
from facesim.lights.geometry import unit_vectors
from facesim.renderers.scene import LUMINANCE

TINY = ("camera.size=24", "faces.count=3", "lights=list", "lights.directions=[[0,0],[-50,20]]")
TURNED = ("poses=list", "poses.angles=[[0,0,0],[30,-10,5]]")


def render(folder, *overrides):
    assert main(["render", *overrides, f"out={folder}"]) == 0
    return "faces=photos", f"faces.path={folder}"


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def first_image(folder, column="file"):
    return np.asarray(Image.open(folder / pd.read_csv(folder / "manifest.csv")[column][0]))


def test_sixteen_bits_read_back_give_the_cube_of_the_direct_run(tmp_path):
    scene = ("camera.size=40", "camera.samples=1", "camera.width=140", "faces.count=5")
    models = "models=[correlation,eigenfaces,fisherfaces,subspace]"
    direct = facesim.run(*scene, models)
    stored = facesim.run(*render(tmp_path, *scene, "export.bits=16"), models)
    xr.testing.assert_equal(stored.coords.to_dataset(), direct.coords.to_dataset())
    assert (stored.predicted == direct.predicted).mean() > 0.995
    assert abs(stored.margin - direct.margin).median() < 1e-3


@pytest.mark.parametrize(
    ("scene", "export", "error"),
    [
        ((), (), 5e-3),
        (("camera.two_tone=true",), ("export.encoding=2.2",), 0),
        (("camera.inverted=true", *TURNED), ("export.bits=16", "export.encoding=1.8"), 2e-5),
        (("lights.intensity=4",), ("export.bits=16", "export.exposure=auto"), 1e-4),
        (("lights.intensity=4", "camera.noise=0.1"), ("export.bits=32",), 0),
        (
            ("camera=head", "camera.color=true"),
            ("export.bits=16", "export.background=transparent"),
            5e-5,
        ),
        (("camera=head",), ("export.bits=32", "export.background=transparent"), 1e-6),
    ],
)
def test_images_are_decoded_as_they_were_encoded(tmp_path, scene, export, error):
    stored = facesim.render(*render(tmp_path, *TINY, *scene, *export))
    xr.testing.assert_allclose(stored, facesim.render(*TINY, *scene), rtol=0, atol=error)


def test_a_camera_key_that_is_set_replaces_the_stored_one(tmp_path):
    source = render(tmp_path, *TINY, "camera.size=32")
    own, larger = facesim.render(*source), facesim.render(*source, "camera.size=128")
    assert (own.sizes["x"], larger.sizes["x"]) == (32, 128)
    assert larger.values.mean() == pytest.approx(own.values.mean(), rel=0.08)
    assert np.array_equal(facesim.render(*source, "camera.inverted=true"), own[:, :, ::-1])
    with pytest.raises(facesim.InputError, match=r"faces\.encoding"):
        facesim.render(*source, "faces.encoding=linear")


def test_clipped_pixels_are_counted_and_auto_exposure_leaves_none(tmp_path, capsys):
    bright = (*TINY, "lights.intensity=6")
    over = (facesim.render(*bright) > 1).sum(["y", "x"]).values.ravel()
    render(tmp_path / "fixed", *bright)
    assert over.sum() > 0
    assert f"{over.sum():,} pixels clipped" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "fixed/manifest.csv").clipped.tolist() == over.tolist()
    render(tmp_path / "auto", *bright, "export.exposure=auto", "export.bits=16")
    assert ", 0 pixels clipped" in capsys.readouterr().out
    peaks = sorted(np.max(Image.open(file)) for file in tmp_path.glob("auto/images/*/*"))
    assert peaks[0] < peaks[-1] == 65535


def test_the_background_shows_around_the_head_and_not_in_its_shadows(tmp_path):
    scene = (*TINY, "camera=head", "camera.inverted=true", "lights.directions=[[90,0]]")
    render(tmp_path, *scene, "export.background=0.216")
    coverage, image = ground_truth(scene, None).coverage.values[0], first_image(tmp_path)
    assert set(image[coverage == 0]) == {128}
    assert (image[coverage == 1] == 0).mean() > 0.2


@pytest.mark.parametrize("more", [(), ("camera.inverted=true", *TURNED), ("camera.jitter=2",)])
def test_the_ground_truth_explains_the_images(more):
    moved = "camera.jitter=2" in more
    scene = (*TINY, "camera.samples=1", *more, *(["camera.size=128"] if moved else []))
    truth, images = ground_truth(scene, None), facesim.render(*scene)
    towards = xr.DataArray(unit_vectors(np.array([[0, 0], [-50, 20]])), dims=("light", "axis"))
    shading = xr.dot(truth.normals, towards, dim="axis").where(~truth.attached & ~truth.cast, 0)
    rebuilt = xr.dot(truth.albedo, xr.DataArray(LUMINANCE, dims="channel")) * shading
    if moved:  # the image is resampled, and the truth is of the moved head
        assert abs(rebuilt - images).mean() < 0.5 * abs(rebuilt - images.roll(x=1)).mean()
    else:
        assert abs(rebuilt - images).max() < 1e-4
    assert truth.cast.any()
    assert (truth.depth.isnull() == (truth.coverage == 0)).all()
    assert ("light" in truth.depth.dims) == moved


def test_truth_files_hold_the_same_maps_and_the_eyes_are_in_place(tmp_path):
    scene = (*TINY, "camera.inverted=true", "lights.directions=[[-50,20]]")
    render(tmp_path, *scene, "export.truth=true")
    truth, row = (
        ground_truth(scene, None).isel(face=0),
        pd.read_csv(tmp_path / "manifest.csv").loc[0],
    )
    for name in ("depth", "normals", "albedo", "coverage"):
        assert np.array_equal(tifffile.imread(tmp_path / row[name]), truth[name], equal_nan=True)
    assert np.array_equal(first_image(tmp_path, "cast") == 255, truth.cast[0])
    eye = pd.read_csv(tmp_path / row.landmarks, index_col="landmark").loc["eye_right"].tolist()
    assert eye == pytest.approx([11.5 - 31.5 * 24 / 132, 11.5 + 28 * 24 / 132], abs=0.01)
    assert eye == pytest.approx(truth.landmarks.sel(landmark="eye_right").values, abs=0.01)


def test_masks_are_full_of_face_pieces_and_differ(tmp_path):
    render(tmp_path, *TINY, "camera=head", "camera.size=64", "export.masks=2")
    first, second = (np.asarray(Image.open(file)) for file in sorted(tmp_path.glob("masks/*")))
    levels = np.concatenate([np.ravel(Image.open(file)) for file in tmp_path.glob("images/*/az+*")])
    assert (first > 0).mean() > 0.97 > 0.6 > (levels > 0).mean()
    assert np.isin(first, levels).all()
    assert (first != second).mean() > 0.8


def test_an_interrupted_database_resumes_to_the_same_files(tmp_path, monkeypatch, capsys):
    render(tmp_path / "whole", *TINY)
    written, write_image, folder = [], face_files.write_image, tmp_path / "resumed"

    def interrupt_once(file, values):
        written.append(file.parent.name)
        if len(written) == 4:
            raise KeyboardInterrupt
        write_image(file, values)

    monkeypatch.setattr(face_files, "write_image", interrupt_once)
    assert main(["render", *TINY, "jobs=1", f"out={folder}"]) == 130
    assert [face.name for face in folder.glob("images/*")] == ["f000"]
    with pytest.raises(facesim.InputError, match="unfinished"):
        facesim.render("faces=photos", f"faces.path={folder}")
    assert main(["render", *TINY, "camera.size=32", f"out={folder}"]) == 2
    assert "(camera.size=24, not" in capsys.readouterr().err
    render(folder, *TINY, "jobs=1")
    assert written.count("f000") == 2
    assert contents(folder) == contents(tmp_path / "whole")


def test_workers_in_other_processes_give_the_same_files(tmp_path):
    scene = (*TINY, "export.exposure=auto", "export.truth=[cast,landmarks]")
    render(tmp_path / "here", *scene)
    with joblib.parallel_config("loky"):
        render(tmp_path / "there", *scene)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_a_set_that_cannot_fit_is_refused_at_once(tmp_path, capsys):
    huge = ("faces.count=1000", "camera.size=2048", "lights=sphere", "lights.count=3000")
    assert main(["render", *huge, "export.bits=32", f"out={tmp_path / 'a'}"]) == 2
    assert "of disk" in capsys.readouterr().err
    assert not (tmp_path / "a").exists()
    for call in (lambda: facesim.render(*huge), lambda: ground_truth(huge, None)):
        with pytest.raises(facesim.InputError, match="of memory"):
            call()


def test_its_config_makes_it_again(tmp_path):
    render(tmp_path / "a", *TINY, *TURNED, "camera=head", "seed=4", "export.encoding=2.2")
    render(tmp_path / "b", "--config-dir", str(tmp_path / "a/config"), "experiment=remake")
    assert contents(tmp_path / "b") == contents(tmp_path / "a")


def test_nothing_is_overwritten(tmp_path, capsys):
    render(tmp_path / "done", *TINY)
    before = contents(tmp_path)
    assert main(["render", *TINY, "seed=1", f"out={tmp_path / 'done'}"]) == 2
    assert "finished database" in capsys.readouterr().err
    assert main(["render", *TINY, f"out={tmp_path}"]) == 2
    assert "not an empty folder" in capsys.readouterr().err
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "override",
    [
        "export.bit=8",
        "export.bits=12",
        "export.encoding=rgb",
        "export.background=[1,0,0]",
        "export=1",
    ],
)
def test_a_bad_setting_is_named_before_anything_is_written(tmp_path, capsys, override):
    assert main(["render", override, f"out={tmp_path / 'a'}"]) == 2
    assert override.partition("=")[0] in capsys.readouterr().err
    assert not (tmp_path / "a").exists()


def test_names_stay_text_in_the_manifest_the_paths_and_the_page(tmp_path):
    names = ["../x", "</script><b>", "=1+1", "Zoë", "nul"]
    (tmp_path / "in").mkdir()
    for k in range(len(names)):
        Image.fromarray(np.full((8, 8), 40 * k, np.uint8)).save(tmp_path / f"in/{k}.png")
    rows = [f"{k}.png,{name},@../l" for k, name in enumerate(names)]
    (tmp_path / "in/t.csv").write_text("\n".join(["file,face,light", *rows]), encoding="utf-8")
    photos, folder = (
        ("faces=photos", f"faces.path={tmp_path / 'in'}", "camera.size=8"),
        tmp_path / "db",
    )

    stored = facesim.render(*render(folder, *photos))
    xr.testing.assert_allclose(stored, facesim.render(*photos))
    assert sorted(stored.face.values) == names
    assert sorted(file.name for file in tmp_path.iterdir()) == ["db", "in"]
    manifest = pd.read_csv(folder / "manifest.csv")
    assert manifest.file.str.fullmatch(r"images/\w+~\d/l~0\.png").all()
    assert "'=1+1" in manifest.face.values
    page = (folder / "index.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert page.count("</script>") == 1


@pytest.fixture
def stored(request, tmp_path):
    return shutil.copytree(request.config.rootpath / "tests/fixtures/database_v1", tmp_path / "db")


def test_a_database_of_format_1_opens_whole(stored):
    source = ("faces=photos", f"faces.path={stored}")
    images = facesim.render(*source)
    assert dict(images.sizes) == {"face": 2, "pose": 2, "light": 2, "y": 12, "x": 12}
    assert images.face.values.tolist() == ["f000", "f001"]
    assert images.yaw.values.tolist() == [0, 20]
    assert images.azimuth.values.tolist() == [0, -45]
    assert images.sex.values.tolist() == ["male", "male"]
    assert images.age.values == pytest.approx([59.307, 20.184], abs=1e-3)
    assert images.subset.values.tolist() == [1, 3]
    for row in pd.read_csv(stored / "manifest.csv").itertuples():
        linear = (np.asarray(Image.open(stored / row.file)) / 65535) ** 2.2 / 0.8
        assert linear.max() > 0.1
        assert np.allclose(images.sel(face=row.face, pose=row.pose, light=row.light), linear)
    cube = facesim.run(*source, "models=[correlation]")
    assert cube.trained.values.tolist() == [True, False]
    assert cube.distance_bin.values.tolist() == [0, 45]
    assert cube.correct.notnull().all()


def test_rows_taken_out_of_the_manifest_are_left_out(stored):
    manifest = pd.read_csv(stored / "manifest.csv")
    manifest[manifest.yaw == 20][::-1].to_csv(stored / "manifest.csv", index=False, sep=";")
    images = facesim.render("faces=photos", f"faces.path={stored}")
    assert (images.yaw, images.azimuth.values.tolist()) == (20, [0, -45])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 3}, "upgrade"), ({"frame": 3}, "damaged"), ({"poses": []}, "no pose")],
)
def test_a_later_or_damaged_description_is_refused(stored, change, message):
    file = stored / "database.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(facesim.InputError, match=message):
        facesim.render("faces=photos", f"faces.path={stored}")
