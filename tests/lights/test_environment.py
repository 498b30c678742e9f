import pickle
import tarfile
from dataclasses import replace

import numpy as np
import OpenEXR
import pytest
from imagecodecs import rgbe_encode
from PIL import Image
from shapes import box, joined, plane, sphere

import facesim
from facesim.cli import main
from facesim.errors import InputError
from facesim.faces.builtin import Builtin
from facesim.lights.environment import Environment
from facesim.lights.geometry import unit_vectors
from facesim.lights.maps import all_angles, map_files, read_map
from facesim.lights.skies import generated
from facesim.renderers import dome
from facesim.renderers.native import Native
from facesim.renderers.opengl import Pyrender
from facesim.renderers.pathtracer import Mitsuba
from facesim.renderers.scene import LUMINANCE, MATTE, Camera, Effects, Lighting

CAMERA = Camera(30, 100, color=True)
BLOCK = joined(plane(), box(12, 25))
SMALL = "faces=objects", "faces.count=2", "camera.size=16", "lights=environment"


def saved(file, radiance, **header):
    radiance = np.ascontiguousarray(radiance, np.float32)
    if file.suffix.lower() == ".hdr":
        file.write_bytes(rgbe_encode(radiance))
    else:
        OpenEXR.File(header, {"RGB": radiance}).write(str(file))
    return file


def lit(mesh, camera=CAMERA, effects=MATTE, **keys):
    lighting = Environment(**keys).lights(0).lighting
    return dome.Relighter().render(Native(), mesh, camera, lighting, effects)


def one_pixel(row, column, height=90):
    radiance = np.zeros((height, 2 * height, 3))
    radiance[row, column] = 4096
    return radiance


def every_pixel_a_lamp(radiance):
    angles = all_angles(len(radiance))
    solid = np.cos(np.radians(angles[..., 1:])) * (np.pi / len(radiance)) ** 2
    colors = (radiance * solid / np.pi).reshape(-1, 3)
    return Lighting(unit_vectors(angles).reshape(-1, 3), colors, np.zeros(len(colors), int))


@pytest.mark.parametrize("scale", ["brightest", "file"])
@pytest.mark.parametrize("height", [1, 50])
def test_a_white_map_gives_a_convex_object_its_albedo(tmp_path, scale, height):
    file = saved(tmp_path / "white.hdr", np.ones((height, 2 * height, 3)))
    [image] = lit(sphere().painted(0.6), path=str(file), scale=scale)
    assert (image > 0).mean() > 0.45
    np.testing.assert_allclose(image[image > 0], 0.6, rtol=0.01)


@pytest.mark.parametrize("suffix", [".hdr", ".exr"])
@pytest.mark.parametrize(("pixel", "direction"), [((29, 67), (45, 31)), ((55, 120), (-61, -21))])
def test_one_bright_pixel_is_that_point_light(tmp_path, suffix, pixel, direction):
    keys = {"path": str(saved(tmp_path / f"a{suffix}", one_pixel(*pixel))), "rotations": (0, 17.3)}
    directions = np.array(direction) + np.array([[0, 0], [17.3, 0]])
    expected = Native().render(BLOCK, CAMERA, Lighting.white(unit_vectors(directions)))
    np.testing.assert_allclose(lit(BLOCK, **keys), expected, atol=1e-5)
    found = Environment(**keys).lights(0).coordinates
    np.testing.assert_allclose(np.transpose([found["azimuth"], found["elevation"]]), directions)
    assert not found["diffuseness"].any()


@pytest.mark.parametrize(
    "effects", [MATTE, pytest.param(Effects(0.04, 1, 1), marks=pytest.mark.slow)]
)
def test_a_turned_coloured_map_is_the_sum_of_its_pixels_lamps(tmp_path, effects):
    radiance = generated("sunset").reshape(36, 5, 72, 5, 3).mean((1, 3))
    scene = joined(plane(), sphere(25, 2))
    scene = replace(scene, albedo=scene.albedo * np.float32([0.8, 0.5, 0.3]))
    scene = replace(scene, roughness=np.full(len(scene.vertices), 0.6, np.float32))
    keys = {"path": str(saved(tmp_path / "a.exr", radiance)), "scale": "file", "rotations": (-25,)}
    expected = Native().render(scene, CAMERA, every_pixel_a_lamp(np.roll(radiance, 5, 1)), effects)
    found = lit(scene, effects=effects, **keys)
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)
    grey = lit(scene, replace(CAMERA, color=False), **keys)
    np.testing.assert_allclose(grey, lit(scene, **keys) @ LUMINANCE, atol=1e-5)


def test_diffuseness_is_one_half_for_a_hemisphere_and_even_light_has_no_direction(tmp_path):
    file = saved(tmp_path / "half.hdr", np.repeat(all_angles(32)[..., :1] > 0, 3, -1))
    found = Environment(path=str(file), skies=("uniform",)).lights(0).coordinates
    np.testing.assert_allclose(found["diffuseness"], [0.5, 1], atol=1e-3)
    np.testing.assert_array_equal(found["azimuth"], [90, np.nan])


def test_the_own_split_takes_the_most_frontal_turns_and_always_leaves_some_to_test():
    lights = Environment(skies=("sunset",), rotations=12).lights(0)
    assert lights.own_training.sum() == 6
    assert (np.abs(lights.angles[lights.own_training, 0]) < 90).all()
    assert Environment(skies=("overcast",), rotations=4).lights(0).own_training.sum() == 2


def test_a_basis_is_rendered_once_and_memory_or_batches_change_no_bit(monkeypatch):
    counts = []

    class Counting(Native):
        def render(self, mesh, camera, lighting, effects):
            counts.append(len(lighting))
            return super().render(mesh, camera, lighting, effects)

    lighting = Environment(skies=("sunny",), rotations=3).lights(0).lighting
    monkeypatch.setattr(dome, "_PART_BYTES", 100 * 12 * CAMERA.size**2)

    def singly(relighter, mesh):
        counts.clear()
        parts = (lighting.take(np.array([k])) for k in range(3))
        return np.vstack([relighter.render(Counting(), mesh, CAMERA, x, MATTE) for x in parts])

    whole, relighter = lit(BLOCK, skies=("sunny",), rotations=3), dome.Relighter()
    singly(relighter, sphere(30, 1))
    np.testing.assert_array_equal(singly(relighter, BLOCK), whole)
    assert sum(counts) == 256 + 3
    assert len(pickle.dumps(relighter)) < 200
    monkeypatch.setattr(dome, "_KEPT_BYTES", 0)
    np.testing.assert_array_equal(singly(dome.Relighter(), BLOCK), whole)
    assert sum(counts) == 3 * 256 + 3


def test_maps_as_programs_save_them_are_read_alike(tmp_path):
    radiance = np.random.default_rng(0).integers(128, 256, (8, 16, 3)).astype(np.float32)
    body = bytes(rgbe_encode(2 * radiance)).partition(b"\n\n")[2]
    head = b"#?RGBE\n# " + b"long " * 60 + b"\nFORMAT=32-bit_rle_rgbe\nEXPOSURE=2\n\n"
    (tmp_path / "a.HDR").write_bytes(head + body)
    half = np.dstack([radiance, np.ones((8, 16))]).astype(np.float16)
    OpenEXR.File({"compression": OpenEXR.PIZ_COMPRESSION}, {"RGBA": half}).write(
        str(tmp_path / "b é.exr")
    )
    Image.new("RGB", (16, 8)).save(tmp_path / "preview.jpg")
    (tmp_path / "._a.hdr").write_bytes(b"\0")
    assert Environment(path=str(tmp_path)).lights(0).labels == ("a_turn+000", "b é_turn+000")
    for name in ("a.HDR", "b é.exr"):
        np.testing.assert_array_equal(read_map(tmp_path / name), radiance)


@pytest.mark.parametrize("suffix", [".hdr", ".exr"])
def test_a_bad_map_is_named_with_its_fault(tmp_path, suffix):
    file = tmp_path / f"sky{suffix}"
    data = saved(file, np.random.default_rng(0).random((32, 64, 3))).read_bytes()
    for length in (0, 3, 20, 60, len(data) // 2, len(data) - 1):
        file.write_bytes(data[:length])
        with pytest.raises(InputError, match=rf"sky{suffix} cannot be read.*(cut short|neither)"):
            read_map(file)
    with pytest.raises(InputError, match=r"32 × 32 pixels.*twice as wide"):
        read_map(saved(file, np.ones((32, 32, 3))))
    with pytest.raises(InputError, match="black all over"):
        read_map(saved(file, np.zeros((8, 16, 3))))
    Image.new("RGB", (16, 8), "white").save(file, "PNG")
    with pytest.raises(InputError, match="ordinary picture"):
        read_map(file)


@pytest.mark.parametrize(("value", "fault"), [(np.inf, "infinite"), (-50, "negative")])
def test_impossible_light_is_refused(tmp_path, value, fault):
    radiance = np.ones((8, 16, 3))
    radiance[2, 3] = value
    with pytest.raises(InputError, match=fault):
        read_map(saved(tmp_path / "a.exr", radiance))


def test_an_edited_map_gives_new_images_through_the_cache(tmp_path):
    keys = *SMALL, f"lights.path={tmp_path / 'a.hdr'}", "lights.scale=file"
    saved(tmp_path / "a.hdr", np.full((8, 16, 3), 0.5))
    before = facesim.render(*keys)
    saved(tmp_path / "a.hdr", np.full((8, 16, 3), 0.25))
    assert before.max() > 0.1
    np.testing.assert_allclose(facesim.render(*keys), before / 2, atol=1e-6)


def test_a_capture_meters_natural_light_and_cannot_move_its_lamps():
    keys = *SMALL, "lights.skies=[shade]"
    gain = facesim.render(*keys, "capture.metered=0.2")[0].sum() / facesim.render(*keys)[0].sum()
    lamp = *SMALL[:3], "lights=list", "lights.directions=[[30,0]]"
    same = facesim.render(*lamp, "capture.metered=0.2")[0].sum() / facesim.render(*lamp)[0].sum()
    assert float(gain) == pytest.approx(float(same), rel=1e-4)
    with pytest.raises(InputError, match=r"set capture.fill=0 capture.lamp_gain=0\."):
        facesim.render(*keys, "capture.fill=0.1", "capture.lamp_gain=0.1")


def test_a_photographic_capture_leaves_the_room_to_the_map():
    keys = *SMALL, "lights.skies=[shade]", "capture=photographic"
    off = (
        f"capture.{key}=0" for key in ("fill", "lamp_gain", "lamp_error", "seat_back", "seat_up")
    )
    usual, spelt_out = facesim.render(*keys), facesim.render(*keys, *off)
    assert usual.identical(spelt_out)  # and so is the config that they record
    with pytest.raises(InputError, match=r"set capture.fill=0\."):
        facesim.render(*keys, "capture.fill=0.1")


def test_no_surface_faces_away_from_all_of_a_sky():
    assert not facesim.ground_truth(*SMALL, "lights.skies=[sunset]")["attached"].any()


def test_the_cube_has_the_skies_coordinates_and_no_model_takes_a_sky_for_a_lamp():
    models = "models=[correlation,harmonics]", "models.harmonics.known_lights=true"
    cube = facesim.run(*SMALL, "lights.skies=[sunny,uniform]", "lights.rotations=4", *models)
    assert list(cube["rotation"].values) == [0, 90, 180, 270] * 2
    assert list(cube["sky"].values) == ["sunny"] * 4 + ["uniform"] * 4
    assert cube["correct"].sel(model="correlation").notnull().all()
    assert cube["correct"].sel(model="harmonics").isnull().all()
    assert "natural light comes from all round" in cube["failure"].sel(model="harmonics").item()


def test_a_database_of_skies_reads_back_with_its_coordinates(tmp_path):
    keys = *SMALL, "lights.skies=[window,uniform]", "lights.rotations=2"
    assert main(["render", *keys, f"out={tmp_path / 'set'}"]) == 0
    made, read = facesim.render(*keys), facesim.render("faces=photos", f"faces.path={tmp_path}/set")
    for name in ("light", "sky", "rotation", "diffuseness", "azimuth", "elevation"):
        np.testing.assert_array_equal(read[name], made[name])
    assert "diffuseness" in (tmp_path / "set/manifest.csv").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("back_end", [Mitsuba, Pyrender])
def test_the_other_back_ends_agree(back_end):
    lighting = Environment(skies=("sunny",), lamps=128).lights(0).lighting
    found, expected = (
        dome.Relighter().render(each, BLOCK, CAMERA, lighting, MATTE)
        for each in (back_end(), Native())
    )
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.slow
def test_real_maps_light_a_head_as_mitsubas_own_emitter_does(real_data, tmp_path):
    mi = pytest.importorskip("mitsuba")
    mi.set_variant("scalar_rgb")
    from benchmarks import bench_skies as bench

    with tarfile.open(real_data / "skies.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    head, camera = Builtin(count=1).heads(0).mesh(0), Camera(20, 132, samples=8, color=True)
    for file in map_files(tmp_path):
        truth = bench.traced(mi, bench.mitsuba_scene(mi, head, read_map(file), 70, camera), 1024)
        assert bench.error(bench.ours(head, file, (70,), camera)[0], truth) < 2
