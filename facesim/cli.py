"""The command line: parses the arguments and hands them to a module in facesim.commands."""

import gc
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from facesim.errors import InputError, suggest

COMMANDS = {
    "run": "run an experiment or a sweep: a cube, a report and a table",
    "render": "write a stimulus database: images, a manifest and a contact sheet",
    "trials": "write trial lists, or a whole experiment, for a stimulus database",
    "pairs": "run the models on a table of image pairs, beside any responses",
    "compare": "put human trials beside a run's models",
    "power": "find how many participants a design needs, by simulation",
    "report": "write a run's report again, rendering nothing",
    "calibrate": "fit a capture to photographs with known lights",
    "heads": "export the heads as mesh files",
    "cache": "inspect or clear the cache",
}
_HELP = ("-h", "--help")


def program() -> int:
    """`main` in a process of its own, where most of a short run would go on starting and ending."""
    gc.set_threshold(50_000)  # imports make a great many objects, and no garbage
    code = main()
    gc.freeze()  # spares the interpreter a last collection
    return code


def main(argv: Sequence[str] | None = None) -> int:
    if hasattr(sys.stdout, "reconfigure"):  # a Windows pipe has no ′ or °
        sys.stdout.reconfigure(errors="replace")
    try:
        return _dispatch(sys.argv[1:] if argv is None else list(argv))
    except BrokenPipeError:
        sys.stdout = None  # a pager has closed; flushing at exit would complain again
        return 141
    except (InputError, OSError) as error:
        print(f"facesim: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("facesim: interrupted.", file=sys.stderr)
        return 130


def _dispatch(argv: list[str]) -> int:
    name = argv[0] if argv else "--help"
    if name == "--version":
        from importlib.metadata import version

        print(f"facesim {version('facesim')}")
        return 0
    if shell := [word for word in argv if word in ("-sc", "--shell-completion")]:
        from facesim.commands.completion import completion

        print(completion(" ".join(argv[argv.index(shell[0]) + 1 :]), COMMANDS))
        return 0
    if name in _HELP:
        from facesim.commands.help import config_help

        lines = "\n".join(f"  {name:<9} {summary}" for name, summary in COMMANDS.items())
        print(f"usage: facesim COMMAND [--help]\n\n{lines}\n\n{config_help([], None, {})}")
        return 0
    if name not in COMMANDS:
        raise InputError(f"{name} is not a command. {suggest(name, COMMANDS)}")
    command = import_module(f"facesim.commands.{name}")
    parser = ArgumentParser(f"facesim {name}", description=COMMANDS[name])
    command.declare(parser)
    if parser.get_default("schemas") and any(word in _HELP for word in argv):
        from facesim.commands.help import config_help

        asked = parser.parse_intermixed_args([word for word in argv[1:] if word not in _HELP])
        keys = config_help(asked.overrides, asked.config_dir, asked.schemas)
        print(keys if asked.overrides else f"{parser.format_help()}\n{keys}")
        return 0
    arguments = parser.parse_intermixed_args(argv[1:])
    if getattr(arguments, "cfg", None) or getattr(arguments, "info", None):
        from facesim.commands.help import show_config

        show_config(arguments)
        return 0
    return int(command.main(arguments))
