"""A folder with an experiment for PsychoPy's Builder, which plays the lists on the desktop."""

import json
from pathlib import Path

from jinja2 import Environment, PackageLoader

from facesim.psychophysics.designs import label
from facesim.psychophysics.experiments.schedule import Schedule
from facesim.psychophysics.lists import Lists
from facesim.psychophysics.material import write_list

_EXPERIMENT = "experiment.psyexp"


def build(lists: Lists, participants: int, folder: Path) -> str:
    """Writes the experiment into a new folder, and returns the name of the file to open."""
    schedule = Schedule(lists, folder)
    (folder / "lists").mkdir()
    for participant in range(participants):
        write_list(folder / "lists" / f"{label(participant)}.csv", schedule.rows(participant))
    # Texts are read from here when it runs, so that none of them becomes part of the script.
    settings = schedule.settings
    (folder / "settings.json").write_text(json.dumps(settings, indent=1), "ascii")
    templates = Environment(loader=PackageLoader(__package__), autoescape=True)
    (folder / _EXPERIMENT).write_text(templates.get_template(_EXPERIMENT).render(settings), "utf-8")
    return _EXPERIMENT
