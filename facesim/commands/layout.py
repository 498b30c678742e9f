"""The options with which `compare` and `pairs` read other people's tables."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from facesim.errors import InputError
from facesim.psychophysics.exports import Layout

_OPTIONS = {
    "--column": ("OURS=THEIRS", "a column's name; with commas, the first that is filled"),
    "--key": ("KEY=ANSWER", "what a key means, as in z=same; none=new for no key"),
    "--only": ("COLUMN=VALUES", "keep only these rows; commas between values"),
}


def add_layout(parser: ArgumentParser) -> None:
    for option, (form, words) in _OPTIONS.items():
        parser.add_argument(option, metavar=form, action="append", default=[], help=words)


def layout_of(arguments: Namespace) -> Layout:
    columns, only = (
        {name: values.split(",") for name, values in assignments(given, option).items()}
        for option, given in (("--column", arguments.column), ("--only", arguments.only))
    )
    return Layout(columns, assignments(arguments.key, "--key"), only)


def assignments(words: Sequence[str], option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or name in found:
            raise InputError(f"{option} {word} needs the form NAME=VALUE, with each name once.")
        found[name] = value
    return found
