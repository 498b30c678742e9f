"""What --help, --cfg and --info say about the config."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import yaml

from facesim.commands.arguments import composer_of
from facesim.config.general import General
from facesim.config.overrides import check_option
from facesim.config.reference import Key, defaults, groups, keys_of, keys_of_option, summary
from facesim.config.takes import Takes, is_taken, refuse_unused
from facesim.config.user_code import import_from
from facesim.errors import InputError


def config_help(overrides: Sequence[str], config_dir: str | None, takes: Takes) -> str:
    """The keys of the options that the overrides choose, or else the command's options."""
    refuse_unused(overrides, takes)
    known, sections = groups(config_dir), []
    import_from(config_dir)
    for group, _, names in (override.partition("=") for override in overrides):
        if group in known:
            for name in names.strip("[]").split(","):
                check_option(group, name, known[group])
                sections.append(_option(group, known[group][name], takes))
    if sections:
        return "\n\n".join(sections)
    if "schemas" in takes:
        schemas = {"": General, **takes["schemas"]}
        keys = (_lines(prefix, keys_of(schema), takes) for prefix, schema in schemas.items())
        sections.append("\n".join(["keys:", *(line for lines in keys for line in lines)]))
    more = "For an option's keys, add GROUP=OPTION to a command's --help."
    return "\n\n".join([*sections, "\n".join(_options(known, takes)), more])


def show_config(arguments: Namespace) -> None:
    """Hydra's --info, or its --cfg: each job's settings with every default filled in."""
    from facesim.jobs.plan import expanded
    from facesim.jobs.settings import settings_of

    composer = composer_of(arguments)
    if arguments.info:
        print(composer.info(arguments.info, arguments.overrides), end="")
        return
    documents, package = [], arguments.package.split(".") if arguments.package else []
    for composed in expanded(arguments.overrides, composer, sweep=True)[1]:
        of_command = [key for key in composed.config if f"{key}." in arguments.schemas["schemas"]]
        own = {key: composed.config.pop(key) for key in of_command}
        job = msgspec.to_builtins(settings_of(composed.config, composer.config_dir).config | own)
        launcher = {"name": composed.launcher, **composed.launcher_keys}
        hydra = {"hydra": {"launcher": launcher, "sweeper": {"params": composed.params}}}
        shown = {"job": job, "hydra": hydra, "all": hydra | job}[arguments.cfg]
        for key in package:
            if not isinstance(shown, dict) or key not in shown:
                raise InputError(f"--package {arguments.package} is not in the config.")
            shown = shown[key]
        documents.append(shown)
    print(yaml.safe_dump_all(documents, sort_keys=False, allow_unicode=True), end="")


def _options(known: dict[str, dict[str, Path]], takes: Takes) -> Iterator[str]:
    """Every option on a line of its own. This imports none of them."""
    usual, several = defaults(), " or models=[A,B]" if is_taken("models", takes) else ""
    yield f"options, chosen with GROUP=OPTION{several} (* default):"
    for group, files in known.items():
        if names := [name for name in files if is_taken(f"{group}={name}", takes)]:
            yield f"\n{group}"
        for name in names:
            mark = "*" if name in usual.get(group, ()) else " "
            yield f"  {mark} {name:<25}{summary(files[name])}"


def _option(group: str, file: Path, takes: Takes) -> str:
    prefix = f"models.{file.stem}." if group == "models" else f"{group}."
    keys = _lines(prefix, keys_of_option(group, file), takes)
    body = [file.read_text(encoding="utf-8-sig")] if group == "experiment" else keys
    return "\n".join([f"{group}={file.stem}: {summary(file)}", *body])


def _lines(prefix: str, keys: list[Key], takes: Takes) -> list[str]:
    keys = [key for key in keys if is_taken(prefix + key.name, takes)]
    return [f"  {f'{prefix}{k.name}={k.default}':<34} {k.meaning} ({k.allowed})" for k in keys]
