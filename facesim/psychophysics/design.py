"""The settings of an experiment for people: the keys `design.*` of `facesim trials`."""

import re
from dataclasses import dataclass, fields, replace
from math import radians, tan
from typing import Annotated, Any, Literal, Self

from msgspec import Meta

from facesim.errors import InputError

YES_NO_KEYS, NAMING_KEYS = "m v", "1 2 3 4 5 6 7 8 9 0"
_Seconds = Annotated[float, Meta(ge=0, le=600)] | None
_Length = Annotated[float, Meta(gt=0, le=600)] | None
_Count = Annotated[int, Meta(ge=1, le=100)]


@dataclass(frozen=True)
class Design:
    """The timing and wording of an experiment. A key that is null takes the task's own value.

    By default, a trial has a 0.5 s cross, 3 s to answer and a 1 s blank. The key `m` means same or
    old, and `v` is the other answer. `layout=side_by_side` shows a pair together for up to 10 s.

    Foils are the closest available in sex, and then in ancestry, and the command prints how close
    they are. More `task.distractors` give closer ones. Practice shows only trained views or
    untested faces. The naming sheet shows the most frontal light whatever the split, and the
    command says so if that light is untrained.
    """

    fixation_s: Annotated[_Seconds, Meta(description="the cross before each trial")] = None
    study_s: Annotated[_Length, Meta(description="an image to learn, or a pair's first")] = None
    stimulus_s: Annotated[_Length, Meta(description="the image that is answered")] = None
    mask_s: Annotated[_Seconds, Meta(description="the mask after it, or within a pair")] = None
    response_s: Annotated[_Length, Meta(description="time to answer, from its onset")] = None
    interval_s: Annotated[_Seconds, Meta(description="the blank after each trial")] = None
    keys: Annotated[
        tuple[str | int, ...] | None,
        Meta(description="[yes,no], or one for each name; letters and digits"),
    ] = None
    ratio: Annotated[
        tuple[_Count, _Count] | None, Meta(description="[same,different] or [old,new] trials")
    ] = None
    trials: Annotated[
        Annotated[int, Meta(ge=2, le=10_000)] | None, Meta(description="test trials of task=match")
    ] = None
    layout: Annotated[
        Literal["sequential", "side_by_side"] | None, Meta(description="of a pair in task=match")
    ] = None
    matched_foils: Annotated[
        bool | None, Meta(description="choose foils of the target's sex and ancestry")
    ] = None
    practice: Annotated[
        Annotated[int, Meta(ge=0, le=100)] | None, Meta(description="trials with feedback")
    ] = None
    feedback: Annotated[bool, Meta(description="in the test as well as in practice")] = False
    block: Annotated[int, Meta(ge=1, le=10_000, description="most trials between breaks")] = 100
    instructions: Annotated[str | None, Meta(description="replaces the first screen's text")] = None
    size_deg: Annotated[float, Meta(gt=0, le=60, description="an image's width")] = 8.0
    distance_cm: Annotated[float, Meta(ge=10, le=1000, description="from eye to screen")] = 57.0
    screen_cm: Annotated[
        Annotated[float, Meta(ge=5, le=1000)] | None,
        Meta(description="the screen's width; null has it measured when the experiment starts"),
    ] = None

    def filled(self, task: str, **own: Any) -> Self:
        """With the task's values for the keys that are null. It refuses the keys that it lacks."""
        own |= {"instructions": None, "screen_cm": None}
        for key in (field.name for field in fields(self) if field.default is None):
            if key not in own and getattr(self, key) is not None:
                raise InputError(f"design.{key} has no effect in task={task}.")
        design = replace(self, **{k: v for k, v in own.items() if getattr(self, k) is None})
        if (design.stimulus_s or 0) > (design.response_s or 0):
            raise InputError("design.response_s counts from the onset, so it cannot be less than "
                             "design.stimulus_s.")  # fmt: skip
        return design

    def response_keys(self, count: int) -> list[str]:
        keys = [str(key).lower() for key in self.keys or ()]
        if len(set(keys)) != count or len(keys) != count or not all(map(_is_key, keys)):
            raise InputError(f"design.keys needs {count} different letters or digits.")
        return keys

    def timing(self, *names: str) -> dict[str, object]:
        return {name: getattr(self, name) for name in names}

    @property
    def size_cm(self) -> float:
        return 2 * self.distance_cm * tan(radians(self.size_deg) / 2)


def _is_key(key: str) -> bool:
    """Browsers and PsychoPy have other names for the rest."""
    return bool(re.fullmatch("[a-z0-9]", key))
