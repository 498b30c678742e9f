"""A user's own code, and the files that it reads: importing it, and noticing when it changes."""

# ruff: noqa: PTH111, PTH112, PTH113

import ast
import os
import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source, find_spec, resolve_name
from itertools import accumulate, chain
from mmap import ACCESS_READ, mmap
from os.path import exists, expanduser, isdir, isfile  # unlike Path's, they take any text
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil

from facesim.config.overrides import PATH_KEYS
from facesim.io.digest import digest, file_digest, folder_digest
from facesim.io.files import is_result

_WEIGHTS = (".npy", ".npz", ".pt", ".pth", ".ckpt", ".onnx", ".safetensors", ".h5", ".keras",
            ".pkl", ".pickle", ".joblib", ".mat", ".bin", ".obj", ".ply", ".glb")  # fmt: skip
_TABLES = (".csv", ".tsv", ".txt", ".json", ".yaml", ".xlsx")
TABLES_KEY = ".tables"  # ends the key of their digest. They may be logs that the code writes.
# A user's key may name a file or a folder. Text such as "." is a folder only under a fitting key.
_FOLDER_KEY = re.compile("path|dir|folder|root|weights|checkpoint|model", re.IGNORECASE)
_OUTPUT_KEY = re.compile("(^|_)(logs?|logfile|cache|out|output|save|tmp|temp)(_|$)", re.IGNORECASE)
_ONNX_DATA = re.compile(rb"\n\x08location\x12([\x01-\x7f])")  # and then a name of that length
_seen: dict[Path, str] = {}  # the digest of each file when the code that uses it was last loaded
_folders: list[str] = []  # the --config-dir that is on sys.path, if any


def import_from(config_dir: str | None, config: Mapping[str, Any] | None = None) -> None:
    """Lets a config name a Python file in the user's folder, as that file is now.

    A notebook would otherwise go on with the code, and the weights, that it loaded before an edit.
    """
    folder = str(Path(config_dir).expanduser().resolve()) if config_dir else None
    stale = any(not path.exists() or folder_digest(path) != was for path, was in _seen.items())
    if folder and (_folders != [folder] or folder not in sys.path):
        sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), folder]
        stale = stale or _folders not in ([], [folder])
        _folders[:] = [folder]
    invalidate_caches()
    for target in _targets(config or {}):
        files = _files_of(target)
        # What a notebook, or a run that failed, has imported may be older than the files.
        unseen = set(files.values()) - _seen.keys()
        if files.keys() & sys.modules.keys() and any(map(_written_since_start, unseen)):
            _seen.update(dict.fromkeys(files.values(), ""))
            stale = True
    if stale:
        _forget_modules()


def _written_since_start(file: Path) -> bool:
    return bool(max(file.stat().st_mtime, file.stat().st_ctime) > psutil.Process().create_time())


def _forget_modules() -> None:
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name != "__main__" and file and Path(file) in _seen:
            del sys.modules[name]
            Path(cache_from_source(file)).unlink(missing_ok=True)
            package, _, own = name.rpartition(".")
            with suppress(KeyError, AttributeError):  # where `from package import own` looks first
                delattr(sys.modules[package], own)
    _seen.clear()


def _noted(path: Path) -> str:
    _seen.setdefault(path.absolute(), found := folder_digest(path))
    return found


def _targets(node: Mapping[str, Any]) -> Iterator[str]:
    for name, value in node.items():
        if isinstance(value, Mapping):
            yield from _targets(value)
        elif _names_code(name, value):
            yield value


def _names_code(key: str, value: Any) -> bool:
    """A user's own `function` or `estimator` may be a mere word, such as relu."""
    is_dotted = isinstance(value, str) and "." in value and not value.startswith("facesim.")
    return is_dotted and key in ("_target_", "function", "estimator")


def digests_of(node: Mapping[str, Any], key: str) -> dict[str, str]:
    """By dotted key, a digest of the code or the files that each setting of a built node names."""
    found: dict[str, str] = {}
    ours = str(node.get("_target_")).startswith("facesim.")
    for name, value in node.items():
        if isinstance(value, Mapping):
            found |= digests_of(value, f"{key}.{name}")
        elif _names_code(name, value):
            found |= _code_digests(value, f"{key}.{name}")
        elif name in PATH_KEYS if ours else not _OUTPUT_KEY.search(str(name)):
            values = value if isinstance(value, list | tuple) else [value]
            paths = [_expanded(each) for each in values if isinstance(each, str)]
            is_input = exists if _FOLDER_KEY.search(str(name)) else isfile
            if files := [own for path in filter(is_input, paths) for own in _with_data(Path(path))]:
                found[f"{key}.{name}"] = digest([*map(folder_digest if ours else _noted, files)])
    return found


def _with_data(path: Path) -> list[Path]:
    """An ONNX file may keep its weights in other files, as PyTorch's exporter does by default."""
    if path.suffix.lower() != ".onnx" or not path.is_file() or not path.stat().st_size:
        return [path]
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        names = {data[m.end() : m.end() + ord(m[1])] for m in _ONNX_DATA.finditer(data)}
    return [path, *filter(Path.is_file, (path.parent / os.fsdecode(n) for n in sorted(names)))]


def _code_digests(target: str, key: str) -> dict[str, str]:
    """Of the target's module, the user's modules that it imports, and the data that they name."""
    parts = defaultdict[str, dict[str, list[str]]](dict)
    for name, file in _files_of(target).items():
        part = key + TABLES_KEY if file.suffix in _TABLES else key
        parts[part][name] = [*map(_noted, _with_data(file))]
    return {part: digest(own) for part, own in parts.items()} or {key: _library_digest(target)}


def _library_digest(target: str) -> str:
    if target.startswith("__main__."):
        return uuid4().hex  # typed into a notebook, so nothing shows that it is unchanged
    modules = [vars(sys.modules[name]) for name in _prefixes(target) if name in sys.modules]
    files = [Path(own.get("__file__") or "") for own in modules]
    versions = [own.get("__version__") for own in modules]
    return digest(versions, [file_digest(file) for file in files if file.is_file()])


def _prefixes(target: str) -> list[str]:
    """a, a.b and a.b.c: the modules that may be imported on the way to a.b.c."""
    return list(accumulate(target.split("."), "{}.{}".format))


def _files_of(target: str) -> dict[str, Path]:
    """The user's modules and data files that a target leads to; none if it is a library's."""
    files = {name: file for name in _prefixes(target) if (file := _users_module(name))}
    waiting = list(files)
    while waiting:
        name = waiting.pop()
        if files[name].suffix == ".py":
            new = {key: file for key, file in _named_in(name, files[name]) if key not in files}
            files |= new
            waiting += new
    return files


def _is_users(file: Path) -> bool:
    """Whether this is Python source that is not of the standard library, nor installed."""
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    installed = {"site-packages", "dist-packages"} & set(file.parts) or any(
        root.glob("*.dist-info")
    )
    standard = file.is_relative_to(sysconfig.get_path("stdlib"))
    return file.suffix == ".py" and not installed and not standard


def _named_in(module: str, file: Path) -> Iterator[tuple[str, Path]]:
    """The user's modules and the data files that a source file names."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError:  # which importing it will report
        return
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in nodes:
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = [base, *(f"{base}.{alias.name}" for alias in node.names)]
        for name in chain(*map(_prefixes, names)):
            if found := _users_module(name):
                yield name, found
    yield from ((f"{module} {name}", found) for name, found in _data_in(nodes, file.parent))


def _data_in(nodes: list[ast.AST], folder: Path) -> Iterator[tuple[str, Path]]:
    """The files that text in the code names, but for those that it only saves."""
    calls = (node for node in nodes if isinstance(node, ast.Call))
    saving = (c for c in calls if re.search(r"\.(save|savez\w*|dump)$", ast.unparse(c.func)))
    saved = {arg.right if isinstance(arg, ast.BinOp) else arg for c in saving for arg in c.args}
    values = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in saved)
    texts = sorted({_expanded(value) for value in values if isinstance(value, str)})
    names = [text for text in texts if text.endswith(_WEIGHTS + _TABLES)]
    for number, top in enumerate((Path(), folder) if names else ()):
        # A path is often joined from a folder's name and a file's.
        folders = [text for text in ("", *texts) if isdir(top / text)]
        for path in (Path(inner, name) for inner in folders for name in names):
            if isfile(top / path) and not is_result(top / path):
                yield f"{number} {path}", (top / path).absolute()


def _expanded(text: str) -> str:
    return expanduser(text) if "\0" not in text else ""


def _users_module(name: str) -> Path | None:
    """Its file, found without importing anything."""
    first, *rest = name.split(".")
    if name == "__main__":  # the running script, unless it has been edited since
        script = Path(getattr(sys.modules[name], "__file__", "")).absolute()
        return script if script.is_file() and not _written_since_start(script) else None
    with suppress(ImportError, ValueError):
        if first != "facesim" and (top := find_spec(first)):
            places = [Path(folder, *rest) for folder in top.submodule_search_locations or ()]
            files = [file for at in places for file in (at / "__init__.py", at.with_suffix(".py"))]
            files += [Path(top.origin)] if top.origin and not rest else []
            return next((file for file in files if file.is_file() and _is_users(file)), None)
    return None
