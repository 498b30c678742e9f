"""`facesim heads`."""

import json
from argparse import ArgumentParser, Namespace

from tqdm import tqdm

from facesim.commands.arguments import add_overrides, composer_of, out_folder
from facesim.config.takes import Takes, refuse_unused
from facesim.cube import store
from facesim.errors import InputError
from facesim.faces.meshes.export import write_head
from facesim.io.files import write_text
from facesim.io.tables import write_table
from facesim.jobs.settings import settings_of

_TAKES = Takes(
    keys=("faces", "faces.*", "seed", "out", "experiment"), refused=("faces=photos", "faces=yaleb")
)


def declare(parser: ArgumentParser) -> None:
    add_overrides(parser, _TAKES)


def main(arguments: Namespace) -> int:
    refuse_unused(arguments.overrides, _TAKES)
    settings = settings_of(composer_of(arguments).single(arguments.overrides), arguments.config_dir)
    if not hasattr(settings.faces, "heads"):
        raise InputError(f"faces={settings.config['choices']['faces']} are photographs, not heads.")
    folder = out_folder(settings.general.out)
    heads = settings.faces.heads(settings.general.seed)
    folder = folder or store.fresh_folder()
    folder.mkdir(parents=True, exist_ok=True)
    for index, label in enumerate(tqdm(heads.labels, unit="head", leave=False, disable=None)):
        write_head(heads.mesh(index), folder, label)
    rows = zip(
        heads.labels, *(column.tolist() for column in heads.attributes.values()), strict=True
    )
    write_table(folder / "attributes.csv", ("face", *heads.attributes), rows)
    made_by = store.provenance({key: settings.config[key] for key in ("faces", "seed")})
    write_text(folder / "provenance.json", json.dumps(made_by, indent=1))
    print(f"Wrote {len(heads.labels)} heads to {folder}")
    return 0
