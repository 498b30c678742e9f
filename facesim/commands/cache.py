"""`facesim cache`."""

from argparse import ArgumentParser, Namespace

from facesim.compute.resources import size_text
from facesim.images.cache import RenderCache
from facesim.io.files import cache_folder

# Only these are ever removed, since FACESIM_CACHE may name a folder that holds other things too.
_KINDS = {"Renders": "renders/*.f32", "Head models": f"models/*-{'[0-9a-f]' * 64}.npz"}


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("info", "clear"), default="info")


def main(arguments: Namespace) -> int:
    limit = RenderCache.default().limit
    print(f"Folder:      {cache_folder()} (set by FACESIM_CACHE)")
    for kind, pattern in _KINDS.items():
        sizes = {file: file.stat().st_size for file in cache_folder().glob(pattern)}
        text = f"{kind + ':':<12} {len(sizes):,} entries, {size_text(sum(sizes.values()))}"
        if arguments.action == "clear":
            for file in sizes:
                file.unlink(missing_ok=True)
            text += " removed"
        print(text)
    print(f"Limit:       {size_text(limit)} of renders and features (set by FACESIM_CACHE_GB)")
    return 0
