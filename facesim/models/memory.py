"""What a model says that it will take, so that a job that cannot fit is refused at once."""

from dataclasses import dataclass

from facesim.views.camera import CameraSettings


@dataclass(frozen=True)
class Load:
    """What a model is to be fitted to."""

    faces: int
    poses: int  # that are studied
    images: int  # of all the faces
    pixels: int  # in the mask
    camera: CameraSettings

    @property
    def copy(self) -> float:
        """The bytes of the images' pixels in the mask."""
        return 4.0 * self.images * self.pixels


@dataclass(frozen=True)
class Memory:
    """In bytes."""

    held: float  # by the fitted model
    fitting: float = 0  # beside that, while it is fitted
    each_thread: float = 0  # beside both, to fit or to score
