"""`facesim compare`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facesim.commands.arguments import out_folder
from facesim.errors import InputError
from facesim.psychophysics.comparison import compare


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run's folder")
    add(
        "trials", metavar="TRIALS", nargs="+", help="trial tables (.csv, .xlsx), or folders of them"
    )
    add("--select", metavar="KEY=VALUE", action="append", default=[], help="one run of a sweep")
    add("--by", metavar="NAME", action="append", help="group by this; distance_bin and condition")
    add("--database", metavar="DIR", help="the database that the trials' files are in")
    add("--timeout", metavar="S", type=float, help="slower responses are missed; as in our lists")
    add("--rt", metavar="COLUMN", help="the response times, if several columns could be")
    add("--keyboard", metavar="NAME", help="the PsychoPy component that took the responses")
    add("--out", metavar="DIR", help="a new folder; RUN/compare, RUN/compare_2, …")


def main(arguments: Namespace) -> int:
    out = out_folder(arguments.out)
    for choice in arguments.select:
        if "=" not in choice:
            raise InputError(f"--select {choice} needs the form KEY=VALUE.")
    run = Path(arguments.run).expanduser()
    comparison = compare(
        run,
        *(table for path in arguments.trials for table in _tables(Path(path).expanduser())),
        select=dict(choice.split("=", 1) for choice in arguments.select),
        by=arguments.by,
        database=arguments.database,
        timeout=arguments.timeout,
        keyboard=arguments.keyboard,
        rt=arguments.rt,
    )
    out = comparison.save(out or (run if run.is_dir() else run.parent) / "compare", not out)
    print(f"{comparison}\n\nFigure and tables: {out}")
    return 0


def _tables(path: Path) -> list[Path]:
    """The file, or a folder's tables: Windows' shells do not expand data/*.csv."""
    if not path.is_dir():
        return [path]
    visible = sorted(file for file in path.iterdir() if not file.name.startswith((".", "~$")))
    if tables := [file for file in visible if file.suffix.lower() in (".csv", ".tsv", ".xlsx")]:
        return tables
    raise InputError(f"{path} holds no .csv, .tsv or .xlsx table.")
