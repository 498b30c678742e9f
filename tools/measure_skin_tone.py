"""Prints accuracy on the darkest and lightest thirds of 100 heads, for docs/realism.md.

python -m tools.measure_skin_tone [OVERRIDES]
"""

import sys
from dataclasses import dataclass, replace

import numpy as np

import facesim
from facesim.faces.albedo.chart import EYE_COLUMNS, SKIN_ROWS
from facesim.faces.builtin import Builtin
from facesim.renderers.scene import LUMINANCE

SEEDS = 0, 1, 2


@dataclass(frozen=True, kw_only=True)
class EvenEyes(Builtin):
    """The control: unreal heads, whose eyes all have a light face's contrast with the skin."""

    def heads(self, seed):
        heads = super().heads(seed)

        def mesh(face):
            head = heads.mesh(face)
            eyes, skin = head.texture[SKIN_ROWS:, :EYE_COLUMNS], head.texture[0, 0]
            eyes *= (skin @ LUMINANCE) / (eyes @ LUMINANCE).max()
            return head

        return replace(heads, mesh=mesh)


def thirds(*overrides: str) -> np.ndarray:
    """(2, models) percent correct on untrained lights: the darkest third, then the lightest."""
    found = []
    for seed in SEEDS:
        keys = "faces.count=100", "models=[correlation,cone]", f"seed={seed}", "cache=false"
        cube = facesim.run(*keys, *overrides).sortby("skin_lightness")
        by_face = 100 * cube.correct.where(~cube.trained).mean("light").values
        found.append([by_face[:33].mean(0), by_face[-33:].mean(0)])
    return np.mean(found, 0)


def main(*overrides: str) -> None:
    control = ("faces._target_=tools.measure_skin_tone.EvenEyes",)
    for name, own in (("As they are", ()), ("Even eye contrast", control)):
        cells = (f"{dark:.0f} / {light:.0f}" for dark, light in thirds(*own, *overrides).T)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
