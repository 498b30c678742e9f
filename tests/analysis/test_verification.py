import numpy as np
import pytest
from made_up_cubes import made_up
from scipy.optimize import brentq
from sklearn.metrics import roc_auc_score, roc_curve

import facesim.analysis.accessor  # noqa: F401
from facesim import InputError


def with_lead(lead, faces=20, seed=0, models=("a",), person_sd=0.0):
    """Normal scores of SD 1, and the true face's so much higher. A person's share counts twice."""
    random = np.random.default_rng(seed)
    scores = random.normal(size=(faces, 6, len(models), faces)) * (1 - person_sd**2) ** 0.5
    typical, distinct = random.normal(size=(2, faces, 1, len(models), 1)) * person_sd
    own = np.eye(faces, dtype=bool)[:, None, None]
    scores += np.where(own, lead + distinct, (typical + typical.swapaxes(0, 3)) / 2**0.5)
    return made_up(faces=faces, models=models, scores=scores)


@pytest.mark.parametrize("decimals", [1, 6])  # with ties, and without
def test_eer_tar_and_auc_are_scikit_learns(decimals):
    cube = with_lead(1.5)
    cube["score"] = cube.score.round(decimals)
    found = cube.facesim.verification("subset", far=[0.1, 0.01]).sel(model="a", subset=3)
    scores, genuine = cube.score.values[:, 3, 0].ravel(), np.eye(20).ravel()
    false, true, _ = roc_curve(genuine, scores, drop_intermediate=False)
    assert found.auc == pytest.approx(roc_auc_score(genuine, scores))
    assert found.eer == pytest.approx(brentq(lambda x: 1 - x - np.interp(x, false, true), 0, 1))
    np.testing.assert_allclose(found.tar, [true[false <= far].max() for far in (0.1, 0.01)])
    curve = cube.facesim.roc("subset").sel(model="a", subset=3).dropna("far")
    np.testing.assert_allclose(curve, [true[false <= far].max() for far in curve.far.values])


def test_shuffled_labels_give_an_eer_of_a_half_and_a_planted_lead_its_own():
    cube = with_lead(2, faces=100)
    found = cube.facesim.verification().sel(model="a")
    assert found.eer_low < 0.1587 < found.eer_high < 0.2  # Φ(−1)
    shuffled = cube.assign_coords(face=np.roll(cube.face, 1)).facesim.verification()
    assert 0.45 < shuffled.eer_low < 0.5 < shuffled.eer_high < 0.55


def test_a_rate_that_the_pairs_cannot_support_is_nan_with_the_reason():
    found = with_lead(9, faces=5).facesim.verification().sel(model="a")
    assert (found.genuine_pairs, found.impostor_pairs) == (25, 100)
    np.testing.assert_equal(found.tar.values, [1, 1, np.nan])
    assert found.reason.values.tolist() == ["", "", "needs 1,000 impostor pairs"]
    assert found.eer_low == found.eer == 0 < found.eer_high
    with pytest.raises(InputError, match=r"task\.scores=true"):
        made_up().drop_dims("candidate").facesim.verification()
    with pytest.raises(InputError, match=r"task\.scores=true"):  # as a sweep's large jobs have
        made_up().assign(score=lambda cube: cube.score * np.nan).facesim.verification()
    with pytest.raises(InputError, match="between 0 and 1"):
        made_up().facesim.verification(far=1)


@pytest.mark.slow
@pytest.mark.parametrize("person_sd", [0, 0.6])
def test_the_intervals_cover_the_truth(person_sd):
    cube = with_lead(2, faces=12, models=[f"m{run}" for run in range(400)], person_sd=person_sd)
    found = cube.facesim.verification(far=0.1)
    for name, truth in {"eer": 0.1587, "auc": 0.9214, "tar": 0.7638}.items():
        held = ((found[f"{name}_low"] <= truth) & (truth <= found[f"{name}_high"])).mean().item()
        print(f"{name}: {held:.1%}")
        assert 0.92 <= held <= 0.99


def test_the_plots_draw_the_curve():
    from matplotlib import pyplot
    from scipy.special import ndtr

    cube = with_lead(1)
    expected = cube.facesim.roc().sel(model="a")
    x, y = cube.facesim.plot.roc().axes[0].lines[0].get_data()
    np.testing.assert_allclose([10**x, y / 100], [expected.far, expected])
    x, y = cube.facesim.plot.det().axes[0].lines[0].get_data()
    np.testing.assert_allclose([ndtr(x), 1 - ndtr(y)], [expected.far, expected], atol=3e-4)
    pyplot.close("all")
