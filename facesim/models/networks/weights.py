"""Finding a network's files, on the Hugging Face hub or in a folder, without running them."""

import json
import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from facesim.errors import InputError, naming
from facesim.io.bars import tqdm
from facesim.io.digest import digest, file_digest
from facesim.models.trial import one_line

LIBRARIES = ("torch", "torchvision", "timm", "transformers")
_CONFIGS = ("config.json", "preprocessor_config.json", "processor_config.json")
_SAFE = ("model.safetensors", "model.safetensors.index.json", "model-*.safetensors")
_PICKLED = ("pytorch_model.bin", "pytorch_model.bin.index.json", "pytorch_model-*.bin")
# transformers reads a name with a slash under these keys as a repository of kernels to run.
_KERNEL = re.compile(r'_implementation\w*": (\{[^}]*|"[^"]*)/')
_EXAMPLE = "timm/resnet18.a1_in1k"


@dataclass(frozen=True)
class Weights:
    name: str  # on the hub, or a folder
    revision: str | None  # the hub's commit; None for a folder
    pickled: bool
    library: str  # timm or transformers
    digest: str  # of the weights and their config files

    @classmethod
    def find(cls, name: str, revision: str | None, unpickle: bool) -> "Weights":
        """Downloads them if need be."""
        if not all(map(find_spec, LIBRARIES)):
            raise InputError('The network model needs an extra: pip install ".[networks]".')
        if revision and _is_folder(name):
            raise InputError(f"{name} is a folder, so it has no revision.")
        folder = _folder(name, revision, _SAFE)
        library = _library(name, folder)
        # timm reads no shards, and takes a pickle before a safetensors file of any other name.
        pickled = not _files(folder, _SAFE[:1] if library == "timm" else _SAFE)
        if pickled and not unpickle:
            raise InputError(f"{name} has no model.safetensors. If it has pytorch_model.bin, "
                             "a pickle, and you trust its makers, set unpickle=true.")  # fmt: skip
        commit = None if _is_folder(name) else folder.name
        if pickled and not _files(_folder(name, commit, _PICKLED), _PICKLED):
            raise InputError(f"{name} has neither model.safetensors nor pytorch_model.bin.")
        files = _files(folder, _CONFIGS + (_PICKLED if pickled else _SAFE))
        contents = digest({file.name: file_digest(file) for file in files})
        return cls(name, commit, pickled, library, contents)

    @property
    def folder(self) -> Path:
        """On this machine, which may be a worker's."""
        return _folder(self.name, self.revision, _PICKLED if self.pickled else _SAFE)


def _is_folder(name: str) -> bool:
    return Path(name).expanduser().is_dir()


def _files(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [file for pattern in patterns for file in folder.glob(pattern)]


def _folder(name: str, revision: str | None, patterns: tuple[str, ...]) -> Path:
    if _is_folder(name):
        return Path(name).expanduser().resolve()
    if Path(name).expanduser().is_file():
        raise InputError(f"{name} is a file: name the folder that holds it and its config.json.")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise InputError(f"{name} is neither a folder nor a hub name such as {_EXAMPLE}.")
    return _downloaded(name, revision, patterns)


class _Bar(tqdm):  # type: ignore[misc]
    """Shown only for a download that takes a while."""

    def __init__(self, *arguments: Any, **keys: Any) -> None:
        super().__init__(*arguments, **keys | {"delay": 2, "leave": False, "disable": None})


@cache  # so that all the jobs of a sweep get one revision
def _downloaded(name: str, revision: str | None, patterns: tuple[str, ...]) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        wanted = [*_CONFIGS, *patterns]
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=wanted, tqdm_class=_Bar)
        )
    except errors.GatedRepoError:
        advice = "is gated: accept its terms on the hub, then run `hf auth login`"
    except errors.RevisionNotFoundError:
        advice = f"has no revision {revision} on the hub"
    except errors.RepositoryNotFoundError:
        advice = "is neither a folder nor a public model on the Hugging Face hub: check the name"
    except errors.LocalEntryNotFoundError:
        advice = ("is not on this computer, and the Hugging Face hub did not supply it: check the "
                  "name, any revision and your connection, or name its folder")  # fmt: skip
    except Exception as error:  # the hub's HTTP client has errors of its own
        advice = f"could not be downloaded ({one_line(error)}): check your connection"
    raise InputError(f"{name} {advice}.")


def _library(name: str, folder: Path) -> str:
    if not (file := folder / "config.json").exists():
        raise InputError(f"{name} has no config.json: it must be as timm or transformers saves it.")
    with naming(file):
        config = dict(json.loads(file.read_bytes()))
    if _KERNEL.search(json.dumps(config)):
        raise InputError(f"{name} asks for code from the hub, which facesim never runs.")
    if "architecture" in config:
        return "timm"
    if "model_type" not in config:
        raise InputError(f"{file} is neither a timm nor a transformers model's config.")
    return "transformers"
