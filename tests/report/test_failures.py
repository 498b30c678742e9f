import numpy as np
import xarray as xr
from made_up_cubes import made_up

from facesim.report.failures import Mistake, worst_mistakes
from facesim.tasks.base import Verdict

TRAINED = np.arange(6) == 0


def test_the_worst_mistakes_are_the_lowest_margins_on_untrained_views():
    scores = np.tile(np.eye(4)[:, None, None], (1, 6, 1, 1))
    scores[0, 0, 0, 1] = 9  # trained
    scores[1, 2, 0, 3], scores[1, 3, 0, 2] = 1.5, 2  # only the worse of one face's two
    scores[2, 4, 0, 0], scores[3, 5], scores[0, 1] = 5, 0, np.nan
    cube = made_up(faces=4, models=["m"], scores=scores).sel(model="m")
    assert worst_mistakes(cube, TRAINED, 4) == [
        Mistake(4, Verdict("f002", {"true": "f002", "chosen": "f000"}, "true face ranked 2")),
        Mistake(3, Verdict("f001", {"true": "f001", "chosen": "f002"}, "true face ranked 2")),
        Mistake(5, Verdict("f003", {"true": "f003"}, "a tie")),
    ]


def test_a_yes_no_task_has_misses_and_false_alarms():
    evidence = np.tile([2.0, 0, 0], (2, 6, 1))
    evidence[0, 3, 0], evidence[1, 2, 2] = -1, 3
    cube = xr.Dataset(
        {"evidence": (("face", "light", "candidate"), evidence), "criterion": 1.0, "hit": 0.0},
        {"face": ["a", "b"], "candidate": ["(target)", "x", "y"]},
    )
    assert worst_mistakes(cube, TRAINED, 4) == [
        Mistake(3, Verdict("a", {"studied": "a"}, "missed")),
        Mistake(2, Verdict("y", {"taken for": "b"}, "false alarm")),
    ]
