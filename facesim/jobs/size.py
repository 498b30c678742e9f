"""What a job will take, worked out before it starts.

The figures are meant to be a little low, so that nothing that would fit is refused.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facesim.compute import threads
from facesim.compute.resources import memory_limit, require_disk, require_memory
from facesim.images.base import BATCH_BYTES, HELD_BYTES, ImageSet
from facesim.jobs.settings import Settings
from facesim.models.base import declared

_CELL_BYTES = 48  # three measures and a predicted name
_TRAINING_COPIES = 3  # as loaded, as normalised, and as a model works on them or keeps them
_EXAMPLES_BYTES = 1e6
_WORKER_BYTES = 300e6  # Python and the libraries
_FEWER = "lower faces.count or camera.size, or use fewer lights"


@dataclass(frozen=True)
class Size:
    images: int
    result: float  # bytes that are held until the end
    disk: float  # bytes
    working: dict[str, float]  # bytes of memory, by the advice that would reduce them
    result_advice: str = _FEWER

    @property
    def memory(self) -> float:
        return self.result + sum(self.working.values())

    @property
    def advice(self) -> str:
        parts = self.working | {self.result_advice: self.result}
        return max(parts, key=lambda advice: parts[advice])


def size_of(settings: Settings, images: ImageSet, studied: int, trained_views: int) -> Size:
    """For a run on so many studied faces of this kind."""
    count, kept = (
        (studied + settings.task.distractors) * len(images.views),
        settings.task.size(studied),
    )
    cube = len(images.views) * len(settings.models) * (_CELL_BYTES * kept.cells + 4 * kept.scores)
    cube *= trained_views if kept.each_trained_view else 1
    probes = count * images.image_bytes
    features = sum(declared(model).feature_bytes for model in settings.models.values())
    training = studied * trained_views * (_TRAINING_COPIES * images.image_bytes + 2 * features)
    working: dict[str, float] = {
        "lower faces.count or camera.size, or train on fewer lights": (
            training + (probes if probes <= HELD_BYTES else 0)
        ),
        "lower camera.size or camera.samples": images.working_bytes + 2 * _batch(images, probes),
    }
    return Size(count, cube, cube + _EXAMPLES_BYTES, working, kept.advice)


def size_of_rendering(images: ImageSet, held: float = 0, file_bytes: float = 0) -> Size:
    """For images alone: a result of `held` bytes in memory, or a file for each image."""
    count = len(images.faces) * len(images.views)
    if file_bytes and count < 10**8:  # else `present` is too large to sum, and all true
        count = int(images.present.sum())
    each = images.working_bytes + _batch(images, len(images.views) * images.image_bytes)
    working = each * min(threads.count(), len(images.faces))
    advice = f"{_FEWER}; `facesim render` streams to disk" if held else _FEWER
    return Size(
        count,
        held,
        count * file_bytes,
        {"lower camera.size, camera.samples or jobs": working},
        advice,
    )


def _batch(images: ImageSet, total: float) -> float:
    return max(images.image_bytes, min(total, BATCH_BYTES))


def disk(sizes: Sequence[Size]) -> float:
    """Bytes for the jobs' files and, in a sweep, for the gathered cube as well."""
    return sum(job.disk + (job.result if len(sizes) > 1 else 0) for job in sizes)


def require_room(sizes: Sequence[Size], folder: Path | None = None, here: bool = True) -> None:
    """Refuses jobs that cannot fit. Unless they run `here`, only their results need memory."""
    if here:
        largest = max(sizes, key=lambda job: job.memory)
        require_memory(largest.memory, largest.advice)
    advice = max(sizes, key=lambda job: job.result).result_advice
    if len(sizes) > 1:
        advice += ", or sweep fewer values"
    if any(job.disk for job in sizes):  # the parts and the joined cube are in memory together
        require_memory(2 * sum(job.result for job in sizes), advice)
    if folder:
        require_disk(disk(sizes), folder, f"{advice}, or choose another out")


def side_by_side(sizes: Sequence[Size]) -> int:
    """How many of these jobs memory can hold at once, with a margin for the estimate's error."""
    return max(1, int(memory_limit() // (2 * max(job.memory for job in sizes) + _WORKER_BYTES)))
