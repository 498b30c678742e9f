import numpy as np
import pytest

import facesim
from facesim.errors import InputError
from facesim.faces.builtin import Builtin
from facesim.renderers.scene import LUMINANCE

QUICK = "camera.size=24", "models=[correlation]", "jobs=1"


def test_filters_keep_the_same_faces_for_any_count():
    few, many = (Builtin(sex="female", age=(20, 30), count=n).heads(0) for n in (5, 40))
    assert len(set(many.labels)) == 40 and many.labels[:5] == few.labels
    assert set(many.attributes["sex"]) == {"female"} and many.attributes["age"].max() <= 30
    number = int(few.labels[2][1:])
    unfiltered = Builtin(count=number + 1).heads(0).mesh(number)
    np.testing.assert_array_equal(few.mesh(2).vertices, unfiltered.vertices)
    np.testing.assert_array_equal(few.mesh(2).texture, unfiltered.texture)


def test_ancestry_and_lightness_are_filters_too():
    found = Builtin(ancestry="african", skin_lightness=(40, 50)).heads(0).attributes
    assert set(found["ancestry"]) == {"african"}
    assert (abs(found["skin_lightness"] - 45) <= 5).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"age": (5, 12)}, "20 to 70"),
        ({"age": (40, 30)}, "is a range"),
        ({"ancestry": "european", "skin_lightness": (10, 25)}, "none matched"),
        ({"skin_lightness": (40, 50), "albedo": 0.5}, "no skin_lightness of their own"),
        ({"sex": "male", "morph": (0, 1)}, "names its faces"),
        ({"recolor": 50, "albedo": 0.5}, "paints over"),
    ],
)
def test_an_impossible_choice_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Builtin(**keys).heads(0)


@pytest.mark.parametrize("lightness", [30, 55, 80])
def test_recolouring_changes_the_skin_alone(lightness):
    own, recoloured = Builtin().heads(0), Builtin(recolor=lightness).heads(0)
    for face in range(3):
        head = recoloured.mesh(face)
        np.testing.assert_array_equal(head.vertices, own.mesh(face).vertices)
        scalp = head.texture[2, 5] @ LUMINANCE
        assert 116 * np.cbrt(scalp) - 16 == pytest.approx(lightness, abs=1.5)
    assert set(recoloured.attributes["skin_lightness"]) == {lightness}


@pytest.fixture(scope="module")
def cube():
    return facesim.run("faces.count=40", *QUICK)


def test_groups_differ_by_the_difference_of_their_accuracies(cube):
    by_sex = cube.facesim.accuracy(["sex", "subset"]).accuracy
    found = cube.facesim.difference("female", "male", "subset", along="sex")
    np.testing.assert_allclose(found.difference, by_sex.sel(sex="female") - by_sex.sel(sex="male"))
    assert cube.facesim.difference((20, 45), (45, 70), along="age").people.item() == 40
    with pytest.raises(InputError, match="Some faces have both"):
        cube.facesim.difference((20, 50), (45, 70), along="age")
    with pytest.raises(InputError, match="Did you mean male"):
        cube.facesim.difference("female", "mal", along="sex")


@pytest.mark.slow
def test_the_interval_covers_0_for_groups_drawn_at_random(cube):
    random, covered = np.random.default_rng(0), 0
    for _ in range(200):
        shuffled = cube.assign_coords(sex=("face", random.permutation(cube.sex.values)))
        found = shuffled.facesim.difference("female", "male", along="sex")
        covered += found.low.item() < 0 < found.high.item()
    assert 182 <= covered <= 199


def test_a_sweep_over_different_people_is_unpaired():
    cube = facesim.run("-m", "faces.count=4", "faces.sex=female,male", *QUICK)
    found = cube.facesim.difference("female", "male", along="faces_sex")
    assert found.people.item() == 8
    assert found.difference.item() == pytest.approx(
        -np.diff(cube.facesim.accuracy().accuracy).item()
    )
