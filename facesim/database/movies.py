"""A moving light or head: a face's images, played in order along one dimension of the views."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from facesim.compute import threads
from facesim.database.layout import FileLayout, file_names
from facesim.database.overview import eight_bit
from facesim.database.settings import Export
from facesim.errors import InputError, suggest
from facesim.images.base import ImageSet
from facesim.io.files import atomic

MOVIES = "movies"


def require_playable(images: ImageSet, export: Export) -> None:
    """Refuses, before anything is written, a movie that cannot be made."""
    if export.movie is None:
        return
    moving = [dim for dim, own in images.views.dimensions.items() if len(own.labels) > 1]
    if export.movie not in moving:
        raise InputError(f"export.movie: these images do not differ in {export.movie}. "
                         f"{suggest(export.movie, moving)}")  # fmt: skip
    if export.movie_format != "png" and export.background == "transparent":
        raise InputError("A transparent movie needs export.movie_format=png.")
    if export.movie_format == "gif" and (export.fps > 50 or round(100 / export.fps, 6) % 1):
        raise InputError("A GIF's frames last whole hundredths of a second, and two at least: "
                         "set export.fps to 10, 20, 25 or 50, say.")  # fmt: skip
    if export.movie_format == "mp4" and images.camera.size % 2:
        raise InputError("An MP4 movie needs an even camera.size.")
    if export.movie_format == "mp4" and not find_spec("av"):
        raise InputError('An MP4 movie needs an extra: pip install ".[video]".')


def write_movies(folder: Path, images: ImageSet, layout: FileLayout, export: Export) -> None:
    """One for each face and each combination of the other dimensions, from the written files."""
    table, reels = images.views, defaultdict(list)
    still = [dim for dim in table.varied if dim != export.movie]
    for view in range(len(table)):
        reels[tuple(table.labels(view)[dim] for dim in still)].append(view)
    names = file_names(["_".join(labels) or "movie" for labels in reels])

    def write(face: int) -> None:
        own = folder / MOVIES / layout.faces[face]
        own.mkdir(parents=True, exist_ok=True)
        for name, views in zip(names, reels.values(), strict=True):
            shown = [view for view in views if images.present[face, view]]
            frames = [eight_bit(folder / layout.preview(face, view)) for view in shown]
            frames += frames[-2:0:-1] if export.bounce else []
            if frames:
                with atomic(own / f"{name}.{export.movie_format}") as draft:
                    _write(draft, frames, export.fps)

    threads.each(write, range(len(images.faces)))


def _write(file: Path, frames: Sequence[Image.Image], fps: float) -> None:
    if file.suffix == ".mp4":
        _write_mp4(file, frames, fps)
    else:
        frames[0].save(file, save_all=True, append_images=frames[1:], duration=1000 / fps, loop=0)


def _write_mp4(file: Path, frames: Sequence[Image.Image], fps: float) -> None:
    """H.264 with 4:2:0 colour, which browsers and PsychoPy both play."""
    import av

    with av.open(file, "w") as movie:
        rate = Fraction(fps).limit_denominator(1001)
        track = movie.add_stream("libx264", rate, options={"crf": "10", "threads": "1"})
        track.width, track.height = frames[0].size
        track.pix_fmt = "yuv420p"
        # The matrix that the conversion uses. Untagged, players assume another for large frames.
        track.codec_context.colorspace = 6  # BT.601
        for frame in frames:
            picture = av.VideoFrame.from_ndarray(np.asarray(frame.convert("RGB")), "rgb24")
            movie.mux(track.encode(picture))
        movie.mux(track.encode())
