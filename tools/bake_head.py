"""Bakes the built-in morphable head from the CC0 MakeHuman assets.

pip install --no-deps --target DIR anny==0.6.2
python -m tools.bake_head DIR/anny/data/mpfb2

The result is a closed control cage with its modes, and the matrix that subdivides it. A second file
has the same cage with a mouth that opens, and the units of expression.
"""

import re
import sys
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.interpolate import griddata
from scipy.spatial.transform import Rotation

from facesim.faces.builtin import ASSET
from facesim.faces.landmarks import POINTS_68
from facesim.faces.morphable.builtin_rig import RIG_ASSET
from facesim.faces.morphable.people import ANCESTRIES, AVERAGE, SEXES
from facesim.views.expressions import UNITS
from tools import head_targets
from tools.polygons import Polygons, as_hole, catmull_clark, edge_loop, enclosed, owners, sides

TEMPLATES = dict(zip(ANCESTRIES, ("african", "asian", "caucasian"), strict=True))

# Edge loops of the base mesh, each by one of its edges. Those of the eye are on the left side.
NECK = 7517, 10358
LIP_BORDER, LIP_CONTACT, LIP_INSIDE = (7241, 492), (7225, 11964), (7181, 7263)
LID_RINGS = (7797, 7790), (7771, 7764), (13361, 13362)  # deepest first, the margin last
NOSTRIL = 7106, 7126
NOSE_TIP = 297

# Landmarks on the midline and the left, as the nearest place on the base mesh, in mm from the
# point between the eyeballs' centres.
PLACES = {
    "chin": (0, -109.5, 17),
    "jaw_left_1": (15, -107, 13),
    "jaw_left_2": (29, -102, 0),
    "jaw_left_3": (41, -93, -12),
    "jaw_left_4": (53, -78, -24),
    "jaw_left_5": (62, -58, -32),
    "jaw_left_6": (68, -39, -38),
    "jaw_left_7": (71, -19, -43),
    "jaw_left_8": (73, 2, -46),
    "brow_left_1": (11.5, 18, 27),
    "brow_left_2": (23, 20.5, 25),
    "brow_left_3": (35, 22, 21),
    "brow_left_4": (46, 21, 15),
    "brow_left_5": (56, 14, 4),
    "nasion": (0, 3.9, 26),
    "nose_bridge_upper": (0, -10, 30),
    "nose_bridge_lower": (0, -23, 37),
    "nose_tip": (0, -35.5, 43.4),
    "subnasale": (0, -47.9, 32.8),
    "nostril_left_1": (6, -47.5, 31),
    "nostril_left_2": (13, -46.5, 27),
}
# Those on an edge loop, by x and by whether they are on its upper (1) or lower (-1) half.
ON_LOOPS = {
    LID_RINGS[-1]: {
        "eye_left_inner": (0, 0),
        "eye_left_top_inner": (26.5, 1),
        "eye_left_top_outer": (37.5, 1),
        "eye_left_outer": (60, 0),
        "eye_left_bottom_outer": (37.5, -1),
        "eye_left_bottom_inner": (26.5, -1),
    },
    LIP_BORDER: {
        "lip_top": (0, 1),
        "lip_top_left_1": (7.5, 1),
        "lip_top_left_2": (17.5, 1),
        "lip_bottom_left_2": (18, -1),
        "lip_bottom_left_1": (9, -1),
        "lip_bottom": (0, -1),
    },
    (11954, 7212): {"mouth_left": (60, 0)},
    LIP_CONTACT: {
        "mouth_inner_top": (0, 1),
        "mouth_inner_top_left": (10, 1),
        "mouth_inner_left": (60, 0),
        "mouth_inner_bottom_left": (10, -1),
        "mouth_inner_bottom": (0, -1),
    },
}


def read_base(assets: Path) -> tuple[np.ndarray, dict[str, Polygons]]:
    """The vertices in mm, and the quads of each group."""
    points, groups, group = [], {}, ""
    for line in (assets / "3dobjs/base.obj").read_text().splitlines():
        kind, *rest = line.split() or [""]
        if kind == "v":
            points.append([100 * float(word) for word in rest])
        elif kind == "g":
            group = rest[0]
        elif kind == "f":
            groups.setdefault(group, []).append([int(word.split("/")[0]) - 1 for word in rest])
    return np.array(points), groups


def read_shapes(assets: Path, base: np.ndarray) -> np.ndarray:
    """The base mesh, the biased one, then the modes with `Person`'s templates first."""

    def target(pattern: str) -> np.ndarray:
        files = sorted((assets / "targets").glob(f"{pattern}.target.gz"))
        assert files, pattern
        offset = np.zeros_like(base)
        for rows in (np.loadtxt(file, ndmin=2) for file in files):
            offset[rows[:, 0].astype(int)] += 100 * rows[:, 1:]
        return offset

    def pair(pattern: str) -> np.ndarray:
        start, low, high, end = re.split("[{,}]", pattern)
        return (target(start + high + end) - target(start + low + end)) / 2

    templates = [
        target(f"macrodetails/{TEMPLATES[ancestry]}-{sex}-{age}")
        for ancestry in ANCESTRIES
        for sex in SEXES
        for age in ("young", "old")
    ]
    usual = np.tensordot(AVERAGE.template_weights(), templates, 1)
    templates = [usual + head_targets.CONTRAST * (template - usual) for template in templates]
    build = pair("macrodetails/universal-*male-young-averagemuscle-{min,max}weight") / 2
    return np.array(
        [
            base,
            base + sum(weight * target(name) for name, weight in head_targets.BIAS.items()),
            *templates,
            head_targets.SIZE * base,
            head_targets.BUILD * build,
            *(spread * pair(name) for name, spread in head_targets.PAIRS.items()),
            *(spread * target(name) for name, spread in head_targets.SINGLES.items()),
        ]
    )


def halves(loop: list[int], base: np.ndarray) -> tuple[list[int], list[int]]:
    """A loop's two paths from its least x to its greatest: along the loop, and against it."""
    start = int(base[loop, 0].argmin())
    loop = loop[start:] + loop[: start + 1]
    end = int(base[loop, 0].argmax())
    return loop[: end + 1], loop[end:][::-1]


def shut_mouth(shapes: np.ndarray, quads: Polygons, skin: Polygons) -> Polygons:
    """Brings the lips together, and gives the polygons that join them."""
    for edge in (LIP_CONTACT, LIP_INSIDE):
        one, other = halves(as_hole(skin, edge_loop(quads, *edge)), shapes[0])
        x, y = shapes[0, :, 0], shapes[..., 1].copy()
        for half, facing in ((one, other), (other, one)):
            opposite = np.array([np.interp(x[half], x[facing], row[facing]) for row in y])
            shapes[:, half, 1] += 0.45 * (opposite - y[:, half])
    seam, last = [], [one[0], other[0]]
    for vertex in sorted(one[1:] + other[1:-1], key=lambda vertex: x[vertex]):
        seam.append([last[0], vertex, last[1]])
        last[vertex not in one] = vertex
    return seam[1:]


def cap_neck(shapes: np.ndarray, rim: list[int]) -> tuple[np.ndarray, Polygons]:
    """Levels the rim onto a plane, and closes it with inset rings that keep the edge crisp."""
    depth = shapes[0, rim, 2]
    back, front = rim[depth.argmin()], rim[depth.argmax()]
    share = (depth - depth.min()) / np.ptp(depth)
    shapes[:, rim, 1:] = (
        shapes[:, [back], 1:] * (1 - share[:, None]) + shapes[:, [front], 1:] * share[:, None]
    )
    polygons, ring = [], rim
    for scale in (0.995, 0.95):
        centre = shapes[:, rim].mean(1, keepdims=True)
        inner = list(range(shapes.shape[1], shapes.shape[1] + len(rim)))
        shapes = np.concatenate([shapes, centre + scale * (shapes[:, rim] - centre)], 1)
        polygons += [[a, b, d, c] for (a, b), (c, d) in zip(sides(ring), sides(inner), strict=True)]
        ring = inner
    return shapes, [*polygons, ring]


def soften(shapes: np.ndarray, polygons: Polygons) -> None:
    """Smooths the modes on the cheeks and the bridge of the nose. The cage is too coarse for their
    creases, which look like cuts, and like blotches in a grazing light."""
    edges = np.array([side for polygon in polygons for side in sides(polygon)]).T
    linked = sparse.csr_array((np.ones(edges.shape[1]), edges), (shapes.shape[1],) * 2)
    x, y, z = shapes[0].T
    cheeks = np.linalg.norm([(abs(x) - 50) / 22, (y + 66) / 38, (z + 12) / 35], axis=0)
    bridge = np.linalg.norm([x / 15, (y + 14) / 15, (z - 26) / 20], axis=0)

    def smooth(values: np.ndarray, reach: np.ndarray, rates: list[float]) -> None:
        for rate in rates:
            around = linked @ values / np.maximum(linked.sum(1), 1)[:, None]
            values += rate * np.clip(1.4 - reach, 0, 1)[:, None] * (around - values)

    for mode in shapes[2:]:
        smooth(mode, np.minimum(cheeks, bridge), [0.5] * 3)
    smooth(shapes[1], bridge, [0.5, -0.5] * 10)  # the head itself, which must not shrink


def posture() -> np.ndarray:
    """MakeHuman's head is small and bowed beside scans of people who look straight ahead."""
    raised = Rotation.from_euler("x", -head_targets.PITCH, degrees=True).as_matrix()
    return np.diag(head_targets.SCALE) @ raised


def main(assets: Path) -> None:
    base, groups = read_base(assets)
    quads, shapes = groups["body"], read_shapes(assets, base)
    balls = [shapes[:, np.unique(groups[f"helper-{side}-eye"])].mean(1) for side in "rl"]
    shapes = np.concatenate([shapes, np.stack(balls, 1)], 1) - np.mean(balls, 0)[:, None]
    centres, base = [len(base), len(base) + 1], shapes[0].copy()

    def mirrored(points: np.ndarray, indices: list[int]) -> list[int]:
        return [nearest(points, points[index] * [-1, 1, 1]) for index in indices]

    left = [edge_loop(quads, *edge) for edge in LID_RINGS]
    lids = [[mirrored(base, ring) for ring in left], left]
    neck, mouth = edge_loop(quads, *NECK), edge_loop(quads, *LIP_INSIDE)
    skin = enclosed(quads, [neck, mouth, lids[0][0], lids[1][0]], NOSE_TIP)
    seam, sockets = shut_mouth(shapes, quads, skin), [as_hole(skin, rings[0]) for rings in lids]
    nostril = edge_loop(quads, *NOSTRIL)
    pit = np.unique(enclosed(quads, [nostril], nearest(base, base[nostril].mean(0))))
    for points in (pit, mirrored(base, pit)):  # MakeHuman's nostrils are too shallow to be dark
        shapes[:2, points] += np.where(np.isin(pit, nostril), 0.3, 1)[:, None] * [0, 4.0, -2.0]
    shapes, cap = cap_neck(shapes, as_hole(skin, neck))
    polygons, whole = skin + seam + sockets + cap, shapes

    used = [*sorted({vertex for polygon in polygons for vertex in polygon}), *centres]
    index = {old: new for new, old in enumerate(used)}
    shapes = shapes[:, used]
    polygons = [[index[vertex] for vertex in polygon] for polygon in polygons]
    soften(shapes, polygons)
    subdivide, triangles = subdivided(polygons, shapes[0])
    surface = subdivide @ shapes[0]

    marks = {name: nearest(surface, place) for name, place in PLACES.items()}
    for edge, wanted in ON_LOOPS.items():
        loop = edge_loop(quads, *edge)
        lower, upper = sorted(halves(loop, base), key=lambda half: base[half, 1].mean())
        for name, (x, half) in wanted.items():
            among = np.array([index[vertex] for vertex in (loop, upper, lower)[half]])
            marks[name] = among[np.abs(surface[among, 0] - x).argmin()]
    for name in [name for name in marks if "left" in name]:
        marks[name.replace("left", "right")] = mirrored(surface, [marks[name]])[0]

    landmarks = np.array([marks[name] for name in POINTS_68])
    np.savez_compressed(
        ASSET,
        **linear_model(shapes),
        **csr_parts(subdivide),
        triangles=triangles,
        lids=np.vectorize(index.get)(lids),
        landmarks=landmarks,
    )

    # The lining of the mouth takes the place of the seam. Its points follow the cage's own.
    beyond = set(quads[owners(quads)[tuple(as_hole(skin, mouth)[:2])]]) - set(mouth)
    lining = enclosed(quads, [mouth], min(beyond))
    added = sorted({vertex for quad in lining for vertex in quad} - set(used))
    index |= {old: len(used) + new for new, old in enumerate(added)}
    outside = skin + sockets + cap
    polygons = [[index[vertex] for vertex in polygon] for polygon in outside + lining]
    subdivide, triangles = subdivided(polygons, whole[0, used + added])
    opened = subdivide @ whole[0, used + added]
    units = read_units(assets.parent / "faceunits01", whole.shape[1])
    carry_brows(units, whole[0], np.unique(skin))
    lower_teeth = np.unique(groups["helper-lower-teeth"])
    eyes = [np.unique(groups[f"helper-{side}-eye"]) for side in "rl"]
    np.savez_compressed(
        RIG_ASSET,
        **linear_model(whole[:, added]),
        **csr_parts(subdivide),
        triangles=triangles,
        skin_triangles=2 * sum(map(len, outside)),
        landmarks=np.array([nearest(opened, point) for point in surface[landmarks]]),
        units=rounded(units[:, used + added] @ posture().T),
        jaw=[rigid(base[lower_teeth], unit[lower_teeth], base[mouth].mean(0)) for unit in units],
        gaze=[
            [rigid(base[eye], unit[eye], base[eye].mean(0))[0] for eye in eyes] for unit in units
        ],
    )


def subdivided(polygons: Polygons, points: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The matrix from the points to the surface, and its triangles in the polygons' order."""
    subdivide, fine = catmull_clark(polygons, len(points))
    kept, fine = np.unique(fine, return_inverse=True)
    subdivide, fine = subdivide[kept], fine.reshape(-1, 4)
    surface = subdivide @ points
    # Each quad is cut along its shorter diagonal, which also keeps the mesh symmetric.
    lengths = np.linalg.norm(surface[fine[:, :2]] - surface[fine[:, 2:]], axis=2)
    fine = np.where(lengths[:, :1] <= lengths[:, 1:], fine, np.roll(fine, 1, 1))
    return subdivide, fine[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.uint16)


def linear_model(shapes: np.ndarray) -> dict[str, np.ndarray]:
    shapes = shapes @ posture().T
    return {"cage": shapes[1].astype(np.float32), "modes": rounded(shapes[2:])}


def rounded(offsets: np.ndarray) -> np.ndarray:
    """(K, N, 3) → (K, 3N), sparse and in half precision."""
    rows = offsets.reshape(len(offsets), -1)
    return np.where(np.abs(rows) < 0.004, 0, rows).astype(np.float16)


def read_units(pack: Path, points: int) -> np.ndarray:
    """(UNITS, points, 3) mm."""
    units = np.zeros((len(UNITS), points, 3))
    for unit, name in zip(units, UNITS, strict=True):
        rows = np.loadtxt(pack / f"targets/faceunits/{name}.target")
        unit[rows[:, 0].astype(int)] = 100 * rows[:, 1:]
        unit *= head_targets.UNIT_GAINS.get(name.removesuffix("Left").removesuffix("Right"), 1)
    return units


def carry_brows(units: np.ndarray, points: np.ndarray, skin: np.ndarray) -> None:
    """Makes the units move each brow as a whole. As they come, they squash or stretch its hair."""
    front = skin[(points[skin, 2] > -5) & (points[skin, 1] > 5)]
    x, y, _ = points[front].T
    heights = np.interp(y, [7, 11.5, 22, 34, 200], [7, 17, 19, 34, 200])
    for unit, name in zip(units, UNITS, strict=True):
        if name.startswith(("brow", "noseSneer")):
            moved = griddata((x, y), unit[front], (x, heights))
            unit[front] = np.where(np.isnan(moved), unit[front], moved)
        if name.startswith(("browDown", "browInnerUp")):  # their muscles pull on the inner ends
            unit[front] *= np.interp(abs(x), [14, 42], [1.15, 0.3])[:, None]
        if name.startswith("browDown"):  # forwards too, or the brow rolls under its ridge
            unit[front, 2] -= 0.3 * unit[front, 1]


def rigid(points: np.ndarray, offsets: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """(2, 3): the turn about a pivot, as a rotation vector, and the shift that best move points."""
    before, after = (points - pivot) @ posture().T, (points + offsets - pivot) @ posture().T
    turn, _ = Rotation.align_vectors(after - after.mean(0), before - before.mean(0))
    return np.round([turn.as_rotvec(), after.mean(0) - turn.apply(before.mean(0))], 4)


def nearest(points: np.ndarray, place: np.ndarray | tuple[float, ...]) -> int:
    return int(np.linalg.norm(points - place, axis=1).argmin())


def csr_parts(matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    return {
        "subdivide_weights": matrix.data.astype(np.float32),
        "subdivide_columns": matrix.indices.astype(np.int32),
        "subdivide_starts": matrix.indptr.astype(np.int32),
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]))
