import pytest

from facesim.cli import main


@pytest.mark.parametrize(
    ("command", "taken", "refused"),
    [
        (["trials"], ["same_different", "old_new", "meridian", "seed="], ["builtin", "jobs="]),
        (["trials", "x", "task=same_different"], ["task.distractors="], ["task.scores="]),
        (["heads"], ["meshes", "out="], ["  photos", "harvard", "dask=", "models=["]),
    ],
)
def test_help_lists_only_what_the_command_takes(command, taken, refused, capsys):
    assert main([*command, "--help"]) == 0
    text = capsys.readouterr().out
    assert [word for word in taken + refused if word in text] == taken
