"""A user's own code, and the files that it reads: importing it, and noticing when it changes."""

import ast
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source, find_spec, resolve_name
from pathlib import Path
from site import getsitepackages, getusersitepackages
from typing import Any
from uuid import uuid4

from facesim.config.overrides import PATH_KEYS
from facesim.io.digest import digest, file_digest, folder_digest

_CODE_KEYS = ("_target_", "function", "estimator")
_WEIGHTS = (".npy", ".npz", ".pt", ".pth", ".ckpt", ".onnx", ".safetensors", ".h5", ".keras",
            ".pkl", ".pickle", ".joblib", ".mat", ".bin")  # fmt: skip
_LIBRARIES = (*getsitepackages(), getusersitepackages(), sysconfig.get_path("stdlib"))
_imported: dict[str, tuple[Path, str]] = {}  # by module: its file, and that file's digest then


def import_from(config_dir: str | None) -> None:
    """Lets a config name a Python file in the user's folder, as that file is now."""
    if config_dir and (folder := str(Path(config_dir).expanduser().resolve())) not in sys.path:
        sys.path.append(folder)
    # A notebook would otherwise go on running the code that it imported before an edit.
    if any(not file.exists() or file_digest(file) != was for file, was in _imported.values()):
        for name, (file, _) in _imported.items():
            sys.modules.pop(name, None)
            Path(cache_from_source(str(file))).unlink(missing_ok=True)
        _imported.clear()
    invalidate_caches()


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
        elif name in PATH_KEYS or not ours:
            values = value if isinstance(value, list | tuple) else [value]
            paths = [Path(each).expanduser() for each in values if isinstance(each, str) and each]
            with suppress(OSError):  # text that is too long to be a path
                if paths := [path for path in paths if path.exists()]:
                    found[f"{key}.{name}"] = digest([folder_digest(path) for path in paths])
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
            if name != "__main__":
                _imported.setdefault(name, (files[name], file_digest(files[name])))
            new = {key: file for key, file in _named_in(name, files[name]) if key not in files}
            files |= new
            waiting += new
    version = getattr(sys.modules.get(target.partition(".")[0]), "__version__", "")
    return digest(version, {name: file_digest(file) for name, file in files.items()})


def _is_users(file: Path) -> bool:
    return file.suffix == ".py" and not any(map(file.is_relative_to, _LIBRARIES))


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
    """Its file. A library is not looked into, since finding its parts would import it."""
    with suppress(ImportError, ValueError, AttributeError):
        top = find_spec(name.partition(".")[0])
        if top and top.name != "facesim" and (not top.origin or _is_users(Path(top.origin))):
            spec = find_spec(name)
            return Path(spec.origin) if spec and spec.origin and spec.has_location else None
    return None
