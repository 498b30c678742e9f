"""A user's own code, and the files that it reads: importing it, and noticing when it changes."""

import ast
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source, find_spec, resolve_name
from pathlib import Path
from typing import Any
from uuid import uuid4

from facesim.config.overrides import PATH_KEYS
from facesim.io.digest import digest, file_digest, folder_digest

_CODE_KEYS = ("_target_", "function", "estimator")
_WEIGHTS = (".npy", ".npz", ".pt", ".pth", ".ckpt", ".onnx", ".safetensors", ".h5", ".keras",
            ".pkl", ".pickle", ".joblib", ".mat", ".bin")  # fmt: skip
# A user's key may name a file or a folder. Text such as "." is a folder only under a fitting key.
_FOLDER_KEY = re.compile("path|dir|folder|root|weights|checkpoint|model", re.IGNORECASE)
_OUTPUT_KEY = re.compile("(^|_)(logs?|logfile|cache|out|output|save|tmp|temp)(_|$)", re.IGNORECASE)
_seen: dict[Path, str] = {}  # the digest of each file when the code that uses it was last loaded
_folders: list[str] = []  # the --config-dir that is on sys.path, if any


def import_from(config_dir: str | None) -> None:
    """Lets a config name a Python file in the user's folder, as that file is now.

    A notebook would otherwise go on with the code, and the weights, that it loaded before an edit.
    """
    folder = str(Path(config_dir).expanduser().resolve()) if config_dir else None
    stale = any(not path.exists() or folder_digest(path) != was for path, was in _seen.items())
    if folder and (_folders != [folder] or folder not in sys.path):
        sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), folder]
        stale = stale or _folders not in ([], [folder])
        _folders[:] = [folder]
    if stale:
        for name, module in list(sys.modules.items()):
            file = module and vars(module).get("__file__")
            if name != "__main__" and file and Path(file) in _seen:
                del sys.modules[name]
                Path(cache_from_source(file)).unlink(missing_ok=True)
        _seen.clear()
    invalidate_caches()


def _noted(path: Path) -> str:
    _seen.setdefault(path.absolute(), found := folder_digest(path))
    return found


def digests_of(node: Mapping[str, Any], key: str) -> dict[str, str]:
    """By dotted key, a digest of the code or the files that each setting of a built node names."""
    found: dict[str, str] = {}
    ours = str(node.get("_target_")).startswith("facesim.")
    for name, value in node.items():
        if isinstance(value, Mapping):
            found |= digests_of(value, f"{key}.{name}")
        elif name in _CODE_KEYS and isinstance(value, str):
            if not value.startswith("facesim."):
                found[f"{key}.{name}"] = _code_digest(value)
        elif name in PATH_KEYS or not (ours or _OUTPUT_KEY.search(str(name))):
            values = value if isinstance(value, list | tuple) else [value]
            paths = [Path(each).expanduser() for each in values if isinstance(each, str) and each]
            with suppress(OSError):  # text that is too long to be a path
                is_input = Path.exists if _FOLDER_KEY.search(str(name)) else Path.is_file
                if paths := [*filter(is_input, paths)]:
                    found[f"{key}.{name}"] = digest(
                        [*map(folder_digest if ours else _noted, paths)]
                    )
    return found


def _code_digest(target: str) -> str:
    """Of the target's module, the user's modules that it imports, and the weights they name."""
    name = target
    while name and name not in sys.modules:
        name = name.rpartition(".")[0]
    origin = getattr(sys.modules.get(name), "__file__", None)
    if not origin or not Path(origin).is_file():
        return uuid4().hex  # typed into a notebook, so nothing shows that it is unchanged
    files, waiting = {name: Path(origin)}, [name]
    while waiting:
        name = waiting.pop()
        if _is_users(files[name]):
            new = {key: file for key, file in _named_in(name, files[name]) if key not in files}
            files |= new
            waiting += new
    version = getattr(sys.modules.get(target.partition(".")[0]), "__version__", "")
    own = _is_users(Path(origin))
    return digest(
        version, {n: _noted(file) if own else file_digest(file) for n, file in files.items()}
    )


def _is_users(file: Path) -> bool:
    """Whether this is Python source that is not of the standard library, nor installed."""
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    installed = {"site-packages", "dist-packages"} & set(file.parts) or any(
        root.glob("*.dist-info")
    )
    standard = file.is_relative_to(sysconfig.get_path("stdlib"))
    return file.suffix == ".py" and not installed and not standard


def _named_in(module: str, file: Path) -> Iterator[tuple[str, Path]]:
    """The user's modules and the weight files that a source file names."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = [base, *(f"{base}.{alias.name}" for alias in node.names)]
        for name in names:
            if found := _users_module(name):
                yield name, found
        if isinstance(node, ast.Constant) and str(node.value).endswith(_WEIGHTS):
            for folder in (Path(), file.parent):
                if (weights := folder / Path(str(node.value)).expanduser()).is_file():
                    yield str(node.value), weights


def _users_module(name: str) -> Path | None:
    """Its file, found without importing anything."""
    first, *rest = name.split(".")
    with suppress(ImportError, ValueError):
        if first != "facesim" and (top := find_spec(first)):
            places = [Path(folder, *rest) for folder in top.submodule_search_locations or ()]
            files = [file for at in places for file in (at / "__init__.py", at.with_suffix(".py"))]
            files += [Path(top.origin)] if top.origin and not rest else []
            return next((file for file in files if file.is_file() and _is_users(file)), None)
    return None
