"""Refusing work that cannot fit this machine, before it starts."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from facesim.errors import InputError

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def size_text(size: float) -> str:
    from tqdm import tqdm

    return str(tqdm.format_sizeof(size, "B"))


def memory_limit() -> float:
    """Bytes that this process could still take, if other programs made way for it."""
    used = psutil.Process().memory_info()
    limits = [limit - used.rss for limit in (psutil.virtual_memory().total, *_cgroup_limits())]
    if sys.platform != "win32":
        import resource

        for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.rss)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                limits.append(limit - taken)
    return float(max(0, min(limits)))


def _cgroup_limits() -> list[int]:
    """Those of this process's control group and its parents, which containers and Slurm set."""
    limits = []
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1 or 2
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # absent, or "max"
                limits.append(int((_CGROUPS / controllers / level / name).read_text()))
    return limits


def require_memory(needed: float, advice: str) -> None:
    """Refuses work that needs more bytes than there are. `advice` names the keys to change."""
    if needed > (limit := memory_limit()):
        raise InputError(f"This needs about {size_text(needed)} of memory, and there is "
                         f"{size_text(limit)}: {advice}.")  # fmt: skip


def require_disk(needed: float, folder: Path, advice: str) -> None:
    """Refuses to write more bytes than are free where `folder` is, or will be."""
    folder = folder.absolute()
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    if needed > free:
        raise InputError(f"This needs about {size_text(needed)} of disk, and {folder} has "
                         f"{size_text(free)} free: {advice}.")  # fmt: skip
