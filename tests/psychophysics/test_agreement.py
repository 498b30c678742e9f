import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from facesim.psychophysics.agreement import (
    Estimate,
    best_model,
    error_kappa,
    kappa_between_people,
    margin_auc,
)


def observers(seed, people, trials=120, follows=0.0):
    """Model and people are both right far more often when the answer is no."""
    random = np.random.default_rng(seed)
    kind = np.arange(trials) % 3 == 0
    own = random.normal(size=trials)
    noise = np.sqrt(1 - follows**2) * random.normal(size=(people, trials))
    bias = np.where(kind, -0.7, 1.0)
    shown = pd.DataFrame({"kind": kind, "margin": own + bias, "item": range(trials)})
    rows = pd.concat([shown.assign(participant=p) for p in range(people)], ignore_index=True)
    right = (follows * own + noise + bias > 0).ravel()
    return rows.assign(right=right * 1.0, model_right=(rows.margin > 0) * 1.0)


def test_within_one_kind_they_are_the_usual_statistics():
    rows = observers(0, 1, follows=0.6).query("kind")
    who = [rows.participant]
    assert margin_auc(rows, who)[0] == pytest.approx(roc_auc_score(rows.right, rows.margin))
    assert error_kappa(rows, who)[0] == pytest.approx(
        cohen_kappa_score(rows.right, rows.model_right)
    )


def test_the_auc_counts_every_pair_of_one_kind_once():
    rows = observers(0, 1, follows=0.6)
    pairs = rows.query("right == 1").merge(rows.query("right == 0"), on="kind")
    expected = (pairs.margin_x > pairs.margin_y).mean()
    assert margin_auc(rows, [rows.participant])[0] == pytest.approx(expected)


@pytest.mark.parametrize("follows", [0, 1])
def test_a_shared_bias_is_no_agreement_and_a_copy_is_perfect(follows):
    rows = observers(1, 6, 3000, follows)
    assert roc_auc_score(rows.right, rows.margin) > 0.7
    between = kappa_between_people(rows.assign(correct=rows.right), ["item"], rows.kind)
    found = Estimate.of(margin_auc, rows).mean, Estimate.of(error_kappa, rows).mean, between
    assert found == pytest.approx((0.5 + follows / 2, follows, follows), abs=0.015)


def test_two_peoples_kappa_is_that_of_one_with_the_other_as_model():
    rows = observers(2, 2, follows=0.8)
    first = rows.query("participant == 0").assign(model_right=rows.right.to_numpy()[120:])
    between = kappa_between_people(rows.assign(correct=rows.right), ["item"], rows.kind)
    assert between == pytest.approx(error_kappa(first, [first.participant])[0])


def test_the_interval_is_students_and_stays_in_range():
    values = np.array([0.99, 1, 1, 0.8, 1])
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    found = Estimate(values.mean(), values).columns("auc", 0, 1)
    assert high > 1
    assert found == pytest.approx({"auc": 0.958, "auc_low": low, "auc_high": 1})


def test_one_participants_error_is_hanley_and_mcneils():
    rows = observers(3, 1, 900).assign(kind=False, margin=np.random.default_rng(0).random(900))
    right = rows.right.sum()
    expected = np.sqrt(901 / (12 * right * (900 - right)))
    assert stats.sem(Estimate.of(margin_auc, rows).samples) == pytest.approx(expected, rel=0.35)


def test_the_best_model_must_beat_chance_and_the_runner_up():
    def estimate(mean, pattern):
        return Estimate(mean, mean + 0.02 * np.array(pattern))

    up, down = [1, -1] * 4, [-1, 1] * 4
    assert best_model({"a": estimate(0.6, up), "b": estimate(0.7, down)})[0] == "b"
    assert best_model({"a": estimate(0.69, up), "b": estimate(0.7, down)})[0] is None
    assert best_model({"a": estimate(0.51, up), "b": estimate(0.3, down)})[0] is None
    assert best_model({"a": estimate(0.52, up)})[0] == "a"
    assert best_model({"a": estimate(0.52, up), "b": estimate(0.3, up)})[0] is None


@pytest.mark.slow
@pytest.mark.parametrize("people", [1, 8])
@pytest.mark.parametrize(("statistic", "chance"), [(margin_auc, 0.5), (error_kappa, 0)])
def test_intervals_cover_chance_for_blind_observers(people, statistic, chance):
    found = [Estimate.of(statistic, observers(seed, people)) for seed in range(300)]
    assert 0.92 <= np.mean([abs(each.mean - chance) <= each.reach() for each in found]) <= 0.98
