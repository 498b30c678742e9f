"""Every normalizer beside its fastest peer, on small and large images, both on all cores."""

from functools import partial

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import facesim
from benchmarks.normalizer_peers import peers
from benchmarks.timing import seconds, table
from facesim.compute import threads
from facesim.jobs.settings import settings_from
from facesim.views.camera import CameraSettings

BUDGET = 0.4  # seconds for each timing


def microseconds(transform, images):
    transform(images[:1])
    return seconds(partial(transform, images), BUDGET) / len(images) * 1e6


def by_peer(peer, images):
    def transform(batch):
        """Gives one array for the batch, as a normalizer must."""
        result = np.empty_like(batch)

        def work(span):
            for place, image in zip(result[span], batch[span], strict=True):
                place[...] = peer(image)

        threads.each(work, threads.spans(len(batch)))

    with threadpool_limits(1):
        return microseconds(transform, images)


def eight_bit_equalization(image):
    levels = cv2.convertScaleAbs(image, alpha=255 / float(image.max()))
    return cv2.equalizeHist(levels) * np.float32(1 / 255)


def rows(size, per_core):
    camera = CameraSettings(size=size)
    count, pixel = per_core * threads.count(), camera.width / size
    sensor = f"camera.size={size}", "camera.samples=1", "camera.noise=0.005"
    images = facesim.render("faces.count=1", "lights=sphere", f"lights.count={count}", *sensor)
    images = np.nan_to_num(images.values[0]) * camera.mask
    found = list(peers(camera.mask, pixel, images[0]).items())
    found.append(
        ("histogram_equalization", {"OpenCV, 8 bits, no aperture": eight_bit_equalization})
    )
    for name, others in found:
        normalizer = settings_from([f"normalizer={name}"]).normalizer
        ours = microseconds(normalizer.fit(images, camera.mask, pixel), images)
        theirs, peer = min((by_peer(other, images), label) for label, other in others.items())
        yield name, ours, peer, theirs, theirs / ours


if __name__ == "__main__":
    for size, per_core in ((64, 64), (512, 2)):
        header = "Normalizer", "µs an image", "Fastest peer", "Its µs", "Ratio"
        table(f"Normalizers at {size} × {size}", header, rows(size, per_core))
