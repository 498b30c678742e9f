"""The trial lists of a task, for any number of participants."""

import shutil
from contextlib import suppress
from pathlib import Path

from facesim.errors import InputError
from facesim.jobs.settings import Settings
from facesim.psychophysics.material import Material
from facesim.psychophysics.naming_lists import NamingLists
from facesim.psychophysics.same_different_lists import SameDifferentLists

Lists = NamingLists | SameDifferentLists


def lists_of(database: Path, settings: Settings) -> Lists:
    """`settings` must read the database as photographs."""
    task, seed = settings.config["choices"]["task"], settings.general.seed
    if task not in ("identify", "same_different"):
        raise InputError(f"There are lists for task=identify and task=same_different, not {task}.")
    material = Material.of(database, settings)
    if task == "identify":
        return NamingLists(material, seed)
    return SameDifferentLists(material, seed, settings.task.distractors)


def write_lists(lists: Lists, participants: int, out: Path) -> str:
    """Writes a folder for each participant, and says what each holds."""
    folders = [out / f"p{participant + 1:03d}" for participant in range(participants)]
    try:
        for participant, folder in enumerate(folders):
            folder.mkdir(parents=True)
            content = lists.write(participant, folder)
    except BaseException:  # a part of the lists would pass for all of them
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            out.rmdir()
        raise
    return content
