"""Hard edges, which smooth normals would round off."""

from dataclasses import replace

import numpy as np

from facesim.faces.meshes.parts import pieces
from facesim.renderers.scene import Mesh
from facesim.renderers.surface import arrays, edges_of, planes_and_normals


def creased(mesh: Mesh, degrees: float) -> Mesh:
    """Gives each side of an edge that bends by more than this its own vertices, and so normals."""
    vertices, triangles = arrays(mesh)
    planes = planes_and_normals(vertices, triangles)[0][:3].T
    planes = planes / np.maximum(np.linalg.norm(planes, axis=1, keepdims=True), 1e-30)
    edges = edges_of(triangles, len(vertices))
    hard = np.einsum("ec,ec->e", *planes[edges[:, 2:].T]) < np.cos(np.radians(degrees))
    if not hard.any():
        return mesh
    on_crease = np.zeros(len(vertices), bool)
    on_crease[edges[hard, :2]] = True
    split = np.flatnonzero(on_crease[triangles])  # corners, as 3 × triangle + place
    # Round each such vertex, the corners on the two sides of a soft edge stay together.
    soft = np.vstack([edges[~hard & on_crease[edges[:, k]]][:, [k, 2, 3]] for k in (0, 1)])
    links = [
        np.searchsorted(split, 3 * side + (triangles[side] == soft[:, :1]).argmax(1))
        for side in soft[:, 1:].T
    ]
    number = pieces(np.array(links), len(split))
    leaders = np.unique(number, return_index=True)[1]
    source = np.concatenate([np.flatnonzero(~on_crease), triangles.ravel()[split[leaders]]])
    corners = (np.cumsum(~on_crease) - 1)[triangles].astype(np.int32)
    corners.ravel()[split] = len(source) - len(leaders) + number
    mesh = replace(mesh, vertices=vertices[source], triangles=corners, albedo=mesh.albedo[source])
    return mesh if mesh.roughness is None else replace(mesh, roughness=mesh.roughness[source])
