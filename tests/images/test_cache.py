import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from facesim.cli import main
from facesim.images import rendered
from facesim.images.cache import RenderCache
from facesim.io.digest import code_digest, digest
from facesim.jobs.settings import settings_from
from facesim.renderers.scene import Mesh

IMAGES = np.random.default_rng(0).random((5, 8, 8), np.float32)
ALL = np.arange(5)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESIM_CACHE", str(tmp_path))
    return RenderCache.default()


def fetch(cache, key="ab", rows=ALL):
    """Whether the entry had to be rendered."""
    calls = []

    def render():
        calls.append(key)
        time.sleep(0.02)
        return IMAGES

    np.testing.assert_array_equal(cache.get(key, rows, (8, 8), render), IMAGES[rows])
    return bool(calls)


def image_set(*overrides):
    tiny = ["camera.size=16", "camera.samples=1", "faces.count=2"]
    return settings_from([*tiny, *overrides]).image_set()


def test_simultaneous_jobs_render_an_entry_once(cache):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda k: fetch(cache, rows=ALL[k:]), range(4))) == 1


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-1], lambda b: b[:300], lambda b: b"", lambda b: bytes(len(b))]
)
def test_a_damaged_entry_is_rendered_again(cache, damage):
    fetch(cache)
    [(file, _)] = cache.entries()
    file.write_bytes(damage(file.read_bytes()))
    assert [fetch(cache), fetch(cache)] == [True, False]


def test_a_cache_that_cannot_be_written_still_gives_the_images(tmp_path):
    (tmp_path / "file").touch()
    assert fetch(RenderCache(tmp_path / "file" / "renders", 1e9))


def test_the_longest_unused_entries_make_way(cache):
    small = replace(cache, limit=3.5 * IMAGES.nbytes)
    for age, key in enumerate(["aa", "bb", "cc"]):
        fetch(small, key)
        os.utime(small.folder / f"{key}.f32", (age, age))
    fetch(small, "aa")
    fetch(small, "dd")
    assert {file.stem for file, _ in small.entries()} == {"aa", "cc", "dd"}


@pytest.mark.parametrize(
    "change",
    [
        "seed=1",
        "faces.albedo=0.3",
        "lights.intensity=2",
        "lights.ambient=0.1",
        "lights.distance=500",
        "poses.angles=[[10,0,0]]",
        "camera.width=100",
        "camera.samples=2",
        "camera.aperture=none",
        "camera.jitter=2",
        "renderer.shadows=attached",
    ],
)
def test_whatever_changes_the_images_changes_the_key(cache, change):
    plain, changed = image_set().images(0), image_set(change).images(0)
    assert not np.array_equal(plain, changed)
    np.testing.assert_array_equal(changed, image_set(change, "cache=false").images(0))


def test_noise_and_the_number_of_faces_share_their_entries(cache):
    image_set().images(0)
    image_set("camera.noise=0.1", "faces.count=3").images(0)
    assert len(cache.entries()) == 1


def test_views_come_right_from_several_entries(cache, monkeypatch):
    monkeypatch.setattr(rendered, "_ENTRY_BYTES", 25 * 16 * 16 * 4)
    poses, views = "poses.angles=[[0,0,0],[20,0,0]]", np.array([3, 24, 25, 70, 131])
    expected = image_set(poses, "cache=false").images(1, views)
    for _ in range(2):
        np.testing.assert_array_equal(image_set(poses).images(1, views), expected)
    assert len(cache.entries()) == 4


def test_the_key_follows_the_texture_and_the_renderers_code(tmp_path, monkeypatch):
    mesh = replace(Mesh.grey(np.eye(3), [[0, 1, 2]]), texture=np.zeros((2, 2, 3)))
    assert digest(mesh) != digest(replace(mesh, texture=np.ones((2, 2, 3))))
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_renderer.py").write_text("class Mine: ...")
    mine = __import__("my_renderer").Mine
    before = code_digest.__wrapped__(mine)
    (tmp_path / "my_renderer.py").write_text("class Mine: gain = 2")
    assert code_digest.__wrapped__(mine) != before


def test_a_set_larger_than_the_cache_passes_it_by(cache, monkeypatch):
    monkeypatch.setenv("FACESIM_CACHE_GB", "0.0001")
    image_set().images(0)
    assert not cache.entries()


def test_the_command_shows_and_clears(cache, capsys):
    fetch(cache)
    assert main(["cache"]) == 0
    assert "1 entries" in capsys.readouterr().out
    assert main(["cache", "clear"]) == 0
    assert not cache.entries()


def test_a_face_whose_images_are_cached_is_made_only_once(cache):
    images, made = image_set(), []
    heads = replace(images.heads, mesh=lambda face: made.append(face) or images.heads.mesh(face))
    counted = replace(images, heads=heads)
    studied = counted.images(1, np.arange(3))
    np.testing.assert_array_equal(counted.images(1)[:3], studied)
    assert made == [1]


def test_a_stack_made_in_batches_has_every_image_in_its_place(monkeypatch):
    images = image_set("cache=false", "camera.noise=0.1")
    monkeypatch.setattr("facesim.images.base.BATCH_BYTES", 25 * images.image_bytes)
    np.testing.assert_array_equal(images.stacked(), [images.images(0), images.images(1)])


def test_a_head_that_changes_during_a_run_is_not_stored_as_the_one_before(cache, monkeypatch):
    monkeypatch.setattr(rendered, "_ENTRY_BYTES", 1)
    images, last = image_set(), np.array([5])
    now = [images.heads.mesh(0)]
    edited = replace(images, heads=replace(images.heads, mesh=lambda face: now[0]))
    edited.images(0, np.array([0]))
    now[0] = images.heads.mesh(1)
    edited.images(0, last)
    expected = image_set("cache=false").images(0, last)
    np.testing.assert_array_equal(image_set().images(0, last), expected)
