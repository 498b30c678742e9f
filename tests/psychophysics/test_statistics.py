import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from facesim.psychophysics import statistics

# Level means 7, 5, 3 and participant means 4, 5, 6 leave the residuals
# [[1, -1, 0], [-1, 0, 1], [0, 1, -1]], which are spherical.
SPHERICAL = np.array([[7.0, 3, 2], [6, 5, 4], [8, 7, 3]])
# The same means, with the residuals [[1, 0, -1], [0, 0, 0], [-1, 0, 1]], which have rank 1.
SLOPES_DIFFER = np.array([[7.0, 4, 1], [7, 5, 3], [7, 6, 5]])


def test_anova_worked_by_hand():
    # SS(levels) = 3 × (4 + 0 + 4) = 24 on 2 df and SS(error) = 6 on 4, so F = 12 / 1.5.
    # The tail of F(2, 4) is (1 + F/2)^-2.
    expected = {"df1": 2, "df2": 4, "F": 8, "p": 1 / 25, "epsilon": 1, "p_corrected": 1 / 25}
    assert statistics.repeated_measures(SPHERICAL) == pytest.approx(expected)


def test_greenhouse_geisser_worked_by_hand():
    # SS(error) = 4, so F = 12. With ε at its floor, the tail of F(1, 2) is 1 − √(F / (F + 2)).
    result = statistics.repeated_measures(SLOPES_DIFFER)
    assert (result["F"], result["epsilon"], result["p"]) == pytest.approx((12, 0.5, 1 / 49))
    assert result["p_corrected"] == pytest.approx(1 - np.sqrt(12 / 14))


def test_linear_trend_worked_by_hand():
    # The slopes are −3, −2 and −1 in 15°: t = −2 / (1 / √3).
    result = statistics.linear_trend(SLOPES_DIFFER, np.array([15.0, 30, 45]))
    assert (result["slope"], result["F"], result["df2"]) == pytest.approx((-2 / 15, 12, 2))


def test_two_levels_are_a_paired_t_test():
    scores = np.random.default_rng(0).normal(size=(9, 2))
    paired = stats.ttest_rel(*scores.T)
    assert statistics.repeated_measures(scores)["p_corrected"] == pytest.approx(paired.pvalue)


def test_perfect_scores_have_no_f():
    assert "F" not in statistics.repeated_measures(np.full((4, 3), 100.0))


def test_within_subject_errors_ignore_who_is_better():
    # Each column of residuals has SD 1: 1/√3 × √(3/2).
    shifted = pd.DataFrame(SPHERICAL + np.array([[0], [50], [-9]]))
    np.testing.assert_allclose(statistics.within_subject_error(shifted), np.sqrt(0.5))


def test_the_noise_ceiling_is_what_the_true_curve_reaches():
    random = np.random.default_rng(0)
    truth = random.normal(size=2000)
    scores = truth + random.normal(0, 4, (16, 2000))  # the mean's noise has SD 1
    assert statistics.noise_ceiling(scores) == pytest.approx(np.sqrt(0.5), abs=0.03)


def test_kappa_matches_scikit_learn():
    random = np.random.default_rng(0)
    first = random.random(200) < 0.7
    second = first ^ (random.random(200) < 0.2)
    excess, room = statistics.agreement((first & second).mean(), first.mean(), second.mean())
    assert excess / room == pytest.approx(cohen_kappa_score(first, second))


def noise(seed, shape=(12, 4)):
    random = np.random.default_rng(seed)
    return random.normal(size=shape) + random.normal(0, 3, (shape[0], 1))


def test_with_no_effect_the_tests_reject_one_time_in_twenty():
    levels = np.array([15.0, 30, 45, 90])
    main = [statistics.repeated_measures(noise(seed))["p"] for seed in range(600)]
    trend = [statistics.linear_trend(noise(seed), levels)["p"] for seed in range(600)]
    assert stats.kstest(main, "uniform").pvalue > 0.01
    assert stats.kstest(trend, "uniform").pvalue > 0.01


def test_with_no_effect_the_error_bars_are_the_noise_and_the_ceiling_is_low():
    bars = statistics.within_subject_error(pd.DataFrame(noise(0, (2500, 3))))
    np.testing.assert_allclose(bars, 1 / 50, rtol=0.05)
    assert statistics.noise_ceiling(noise(0, (16, 2000))) < 0.25


def test_pearson_matches_scipy_and_skips_what_is_missing():
    first, unrelated = noise(1, (2, 500))
    assert abs(statistics.pearson(first, unrelated)) < 0.1
    second = unrelated - first
    expected = stats.pearsonr(first[1:], second[1:]).statistic
    second[0] = np.nan
    assert statistics.pearson(first, second) == pytest.approx(expected)


def test_a_curve_is_doubted_unless_its_levels_differ():
    def doubted(scores):
        return bool(statistics.doubt(scores, statistics.noise_ceiling(scores)))

    assert np.mean([doubted(noise(seed, (12, 5))) for seed in range(100)]) > 0.9
    assert not doubted(noise(0, (12, 5)) + np.arange(5))
    assert doubted(noise(0, (12, 4)) + np.arange(4))
