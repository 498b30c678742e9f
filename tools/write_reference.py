"""Writes docs/config.md from the options' schemas: python -m tools.write_reference"""

from pathlib import Path

from facesim.config.general import General
from facesim.config.reference import defaults, groups, keys_of, keys_of_option, summary
from facesim.database.settings import Export
from facesim.splits.by_light import AlsoTrain

PAGE = Path(__file__).parents[1] / "docs/config.md"
INTRODUCTION = """\
# Config reference

<!-- Written by `python -m tools.write_reference`. Edit the schemas, not this page. -->

`GROUP=OPTION` chooses an option, and `GROUP.KEY=VALUE` sets one of its keys. Models are a list,
`models=[eigenfaces,cone]`, and their keys are `models.NAME.KEY`. Quote brackets in the shell.
A key that the chosen option lacks, or a value outside its range, is refused before any work.
Lengths are in millimetres and angles in degrees. `facesim run --help GROUP=OPTION` prints the same.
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


def page():
    parts = [INTRODUCTION.rstrip(), "## Top-level keys", schema_table("", General)]
    for group, files in groups().items():
        rows, owners = [row("Option", "What it is"), "|---|---|"], {}
        for name, file in files.items():
            rows.append(
                row(f"`{name}`" + " (default)" * (name in defaults()[group]), summary(file))
            )
            for key in keys_of_option(group, file):
                owners.setdefault(key, []).append(name)
        parts += [f"## {group}", "\n".join(rows)]
        if owners:
            parts.append(
                key_table("models.NAME." if group == "models" else f"{group}.", owners, files)
            )
        if group == "models":
            parts += [
                "Any model can be given lights beyond the split's, and a second copy of one is "
                "`+models.pca30={base:eigenfaces,components:30}`.",
                schema_table("models.NAME.also_train.", AlsoTrain),
            ]
    parts += ["## export", "For `facesim render` only.", schema_table("export.", Export)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
