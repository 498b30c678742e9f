"""The trial lists of a task, for any number of participants."""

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


def write_lists(lists: Lists, participants: int, draft: Path) -> str:
    """Writes a folder for each participant into a `whole_folder`, and says what each holds."""
    for participant in range(participants):
        folder = draft / f"p{participant + 1:03d}"
        folder.mkdir()
        content = lists.write(participant, folder)
    return content
