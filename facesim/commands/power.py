"""`facesim power`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from facesim.commands.layout import assignments
from facesim.psychophysics.planning import power

_NUMBERS = {
    "target": "the wanted chance of success",
    "noise": "SD added to the model's scores, in their own SDs",
    "lapses": "share of trials answered at random",
    "spread": "SD of the log of the noise, between observers",
    "seed": "of the simulation",
}


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run's folder")
    add("lists", metavar="LISTS", help="the folder that facesim trials wrote")
    add("--model", metavar="NAME", required=True, help="the model that observers follow")
    add("--by", metavar="NAME", help="show an effect of this coordinate; the distance by default")
    add("--measure", metavar="NAME", help="of that effect: percent_correct (default) or d_prime")
    add("--best", action="store_true", help="or else, have compare name it the run's best model")
    for name, words in _NUMBERS.items():
        default = (power.__kwdefaults__ or {})[name]
        add(
            f"--{name}",
            metavar="X",
            type=type(default),
            default=default,
            help=f"{words}; {default}",
        )
    add("--select", metavar="KEY=VALUE", action="append", default=[], help="one run of a sweep")


def main(arguments: Namespace) -> int:
    options: dict[str, Any] = vars(arguments) | {
        "select": assignments(arguments.select, "--select")
    }
    print(power(**options))
    return 0
