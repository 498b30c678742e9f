"""Writes docs/config.md from the options' schemas and docstrings.

python -m tools.write_reference
"""

import re
from inspect import cleandoc
from pathlib import Path

import yaml

from facesim.config.general import General
from facesim.config.reference import defaults, groups, keys_of, keys_of_option, summary
from facesim.config.schema import find
from facesim.database.settings import Export
from facesim.psychophysics.design import Design
from facesim.splits.by_light import AlsoTrain

PAGE = Path(__file__).parents[1] / "docs/config.md"
INTRODUCTION = """\
# Options and methods

<!-- Written by `python -m tools.write_reference`. Edit the source, not this page. -->

`GROUP=OPTION` chooses an option, and `GROUP.KEY=VALUE` sets one of its keys. Models are a list,
`models=[eigenfaces,cone]`, and their keys are `models.NAME.KEY`. Quote brackets in the shell.
A key that the chosen option lacks, or a value outside its range, is refused before any work.
Lengths are in millimetres and angles in degrees. `facesim run --help GROUP=OPTION` prints the keys.

Each group has a table of its options and one of their keys, and then says how each option works.
"""


def row(*cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def key_table(prefix, owners, everyone=()):
    """`owners` maps each key to the options that have it."""
    rows = [row("Key", "Of", "Default", "Allowed", "Meaning"), "|---" * 5 + "|"]
    for key, names in sorted(owners.items(), key=lambda item: -len(item[1])):
        of = "all" if set(names) >= set(everyone) else ", ".join(f"`{name}`" for name in names)
        rows.append(row(f"`{prefix}{key.name}`", of, f"`{key.default}`", key.allowed, key.meaning))
    return "\n".join(rows)


def schema_table(prefix, schema):
    return key_table(prefix, dict.fromkeys(keys_of(schema), ()))


def description(plugin):
    """A class's own docstring, without the parameters, which the tables have."""
    text = cleandoc(vars(plugin).get("__doc__") or "")
    if text.startswith(f"{plugin.__name__}("):  # a dataclass's signature
        return ""
    return text.split("\n\nParameters\n")[0]


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def methods(group, files):
    """Sections on how the options work, and the heading of each option's own.

    A base class has a section too, if its docstring has more than a summary.
    """
    classes = {}
    for name, file in files.items():
        node = yaml.safe_load(file.read_bytes()) or {}
        if target := (node[name] if group == "models" else node).get("_target_"):
            classes[name] = find(target, group)
    users = {}
    for name, plugin in classes.items():
        for base in plugin.__mro__[1:]:
            is_ours = base.__module__.startswith("facesim.")
            if is_ours and base not in classes.values() and "\n\n" in description(base):
                users.setdefault(base, []).append(name)
    shared = list(users)
    for name, plugin in classes.items():
        if description(plugin).rstrip(".") not in map(summary, files.values()):
            users.setdefault(plugin, []).append(name)
    headings = {
        plugin: f"{group}: {'all' if len(names) == len(files) else ', '.join(names)}"
        for plugin, names in users.items()
    }
    sections = []
    for plugin, heading in headings.items():
        sections += [f"### {heading}", description(plugin)]
        bases = [base for base in plugin.__mro__[1:] if base in shared]
        if links := [f"[{headings[b]}](#{anchor(headings[b])})" for b in bases]:
            sections.append(f"See also {' and '.join(links)}.")
    return sections, {name: headings[c] for name, c in classes.items() if c in headings}


def group_part(group, files):
    sections, headings = methods(group, files)
    rows, owners = [row("Option", "What it is"), "|---|---|"], {}
    for name, file in files.items():
        label = f"[`{name}`](#{anchor(headings[name])})" if name in headings else f"`{name}`"
        rows.append(
            row(f"{label} (default)" if name in defaults()[group] else label, summary(file))
        )
        for key in keys_of_option(group, file):
            owners.setdefault(key, []).append(name)
    parts = [f"## {group}", "\n".join(rows)]
    if owners:
        parts.append(key_table("models.NAME." if group == "models" else f"{group}.", owners, files))
    if group == "models":
        parts += [
            "Any model can be given lights beyond the split's:",
            schema_table("models.NAME.also_train.", AlsoTrain),
        ]
    return [*parts, *sections]


def page():
    parts = [INTRODUCTION.rstrip(), "## Top-level keys", schema_table("", General)]
    for group, files in groups().items():
        parts += group_part(group, files)
    for name, schema in {"export": Export, "design": Design}.items():
        parts += [f"## {name}", description(schema), schema_table(f"{name}.", schema)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
