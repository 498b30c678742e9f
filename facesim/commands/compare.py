"""`facesim compare`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facesim.commands.arguments import out_folder
from facesim.commands.layout import add_layout, assignments, layout_of
from facesim.psychophysics.comparison import compare


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run's folder")
    add(
        "trials",
        metavar="TRIALS",
        nargs="+",
        help="tables, jsPsych or JATOS data, or folders of them",
    )
    add("--select", metavar="KEY=VALUE", action="append", default=[], help="one run of a sweep")
    add("--by", metavar="NAME", action="append", help="group by this coordinate or column")
    add("--database", metavar="DIR", help="the database that the trials' files are in")
    add("--timeout", metavar="S", type=float, help="slower responses are missed; as in our lists")
    add("--keyboard", metavar="NAME", help="the PsychoPy component that took the responses")
    add_layout(parser)
    add("--out", metavar="DIR", help="a new folder; RUN/compare, RUN/compare_2, …")


def main(arguments: Namespace) -> int:
    out = out_folder(arguments.out)
    run = Path(arguments.run).expanduser()
    comparison = compare(
        run,
        *arguments.trials,
        select=assignments(arguments.select, "--select"),
        by=arguments.by,
        database=arguments.database,
        timeout=arguments.timeout,
        keyboard=arguments.keyboard,
        layout=layout_of(arguments),
    )
    out = comparison.save(out or (run if run.is_dir() else run.parent) / "compare", not out)
    print(f"{comparison}\n\nFigure and tables: {out}")
    return 0
