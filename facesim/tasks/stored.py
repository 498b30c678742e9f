"""Which tasks a cube holds results of."""

import xarray as xr

from facesim.tasks.base import Task
from facesim.tasks.identify import Identify
from facesim.tasks.match import Match
from facesim.tasks.old_new import OldNew
from facesim.tasks.same_different import SameDifferent

# In a sweep over tasks, the last that has results gives the headline measure.
TASKS: tuple[type[Task], ...] = (Identify, SameDifferent, OldNew, Match)


def tasks_in(cube: xr.Dataset) -> dict[type[Task], dict[str, xr.Variable]]:
    """Each task that has a trial in the cube, with its trials; or else any whose cells are NaN."""
    found = {task: trials for task in TASKS if (trials := task.trials(cube))}
    return {task: own for task, own in found.items() if own["correct"].notnull().any()} or found
