"""No mesh under `faces.path` is left out without a word."""

import pytest

import facesim
from facesim.faces.meshes import Meshes


def labels(folder, *names):
    for size, name in enumerate(names, 50):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"v -50 -50 0\nv 50 -50 0\nv 0 {size} 0\nf 1 2 3\n")
    return Meshes(str(folder), align="none").heads(0).labels


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a.obj more/b.obj more/and/more/c.OBJ", "a c b"),
        ("a/model.obj b/model.obj c/scan.obj", "a b c"),
        ("a.obj b/model.obj c/export/model.obj", "a b c"),
        ("men/a/model.obj men/b/model.obj women/c.obj women/d.obj", "a b c d"),
        ("a.obj ._a.obj .git/b.obj __MACOSX/a.obj", "a"),
    ],
)
def test_meshes_are_found_at_any_depth(names, expected, tmp_path):
    assert labels(tmp_path, *names.split()) == tuple(expected.split())


def test_a_linked_folder_is_read(tmp_path):
    labels(tmp_path / "elsewhere", "b.obj")
    labels(tmp_path / "set", "a.obj")
    (tmp_path / "set/more").symlink_to(tmp_path / "elsewhere")
    assert labels(tmp_path / "set") == ("a", "b")


def test_a_copy_in_a_subfolder_is_not_another_person(tmp_path):
    with pytest.raises(facesim.InputError, match=r"a\.obj and old.a\.obj"):
        labels(tmp_path, "a.obj", "b.obj", "old/a.obj")


def test_a_broken_link_is_named(tmp_path):
    (tmp_path / "b.obj").symlink_to("gone.obj")
    with pytest.raises(facesim.InputError, match=r"b\.obj is a link"):
        labels(tmp_path, "a.obj")


def test_a_mesh_in_a_format_that_is_not_read_is_pointed_out(tmp_path, caplog):
    assert labels(tmp_path, "a.obj", "a.blend", "b.fbx") == ("a",)
    assert "Left out 1 files" in caplog.text
    assert "b.fbx" in caplog.text
