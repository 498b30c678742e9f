"""`facesim pairs`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facesim.commands.arguments import add_overrides, composer_of, out_folder
from facesim.commands.layout import add_layout, layout_of
from facesim.cube.store import OUTPUTS
from facesim.errors import InputError
from facesim.jobs.settings import settings_of
from facesim.psychophysics.pairing import TAKES, pairing, with_defaults


def declare(parser: ArgumentParser) -> None:
    # Not required, because --help is parsed with these arguments too.
    parser.add_argument("table", metavar="TABLE", nargs="?", help="a table, or a folder of them")
    add_overrides(parser, TAKES)
    parser.add_argument("--images", metavar="DIR", help="where paths start; the table's folder")
    add_layout(parser)
    parser.epilog = (
        "The columns are file_1 and file_2, and optionally truth, participant and response. "
        "faces, lights, poses and capture choose the images that a model may learn a space from."
    )


def main(arguments: Namespace) -> int:
    if not arguments.table or not Path(arguments.table).expanduser().exists():
        named = f"{arguments.table} does not exist" if arguments.table else "Name a table"
        raise InputError(f"{named}: facesim pairs TABLE.")
    composed = composer_of(arguments).single(with_defaults(arguments.overrides))
    settings = settings_of(composed, arguments.config_dir)
    out = out_folder(settings.general.out)
    result = pairing(arguments.table, settings, layout_of(arguments), arguments.images)
    out = result.save(out or OUTPUTS / "pairs", numbered=not out)
    print(f"{result}\n\nTables: {out}")
    return 0
