"""The trial lists of a task, for any number of participants."""

from pathlib import Path

from facesim.errors import InputError
from facesim.jobs.settings import Settings
from facesim.psychophysics.design import Design
from facesim.psychophysics.lists import Lists
from facesim.psychophysics.match_lists import MatchLists
from facesim.psychophysics.material import Material, write_list
from facesim.psychophysics.naming_lists import NamingLists
from facesim.psychophysics.old_new_lists import OldNewLists
from facesim.psychophysics.same_different_lists import SameDifferentLists

_LISTS: dict[str, type[Lists]] = {
    "identify": NamingLists,
    "same_different": SameDifferentLists,
    "old_new": OldNewLists,
    "match": MatchLists,
}


def lists_of(database: Path, settings: Settings, design: Design) -> Lists:
    """`settings` must read the database as photographs."""
    if (task := settings.task.name) not in _LISTS:
        raise InputError(f"There are no lists for task={task}; only for {', '.join(_LISTS)}.")
    kind = _LISTS[task]
    design = design.filled(task, **kind.defaults_for(design, settings.task))
    return kind(Material.of(database, settings), design, settings.general.seed, settings.task)


def label(participant: int) -> str:
    return f"p{participant + 1:03d}"


def write_lists(lists: Lists, participants: int, draft: Path) -> str:
    """Writes a folder for each participant into a `whole_folder`, and says what each holds."""
    for participant in range(participants):
        folder, parts = draft / label(participant), lists.counted(participant)
        folder.mkdir()
        for part in parts:
            write_list(folder / f"{part.name}.csv", part.trials)
        lists.write_more(participant, folder, draft.parent / folder.name)
    return lists.summary(parts)
