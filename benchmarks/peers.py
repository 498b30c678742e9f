"""Other people's renderers making our images, each used as well as we know how.

Every function takes (mesh, camera, lighting) as a back end does, for white lamps and an
orthographic grey camera, and returns (lights, size, size) float32.
"""

import os
from ctypes.util import find_library
from functools import cache

import numpy as np

from facesim.compute import threads
from facesim.renderers.opengl import choose_platform
from facesim.renderers.scene import LUMINANCE

_RAYS_AT_ONCE = 2**25


@cache
def mitsuba(variant="llvm_ad_mono"):
    """(mitsuba, drjit) in the vectorised CPU variant, which needs a recent LLVM."""
    if llvm := find_library("LLVM-19"):
        os.environ.setdefault("DRJIT_LIBLLVM_PATH", llvm)
    import drjit
    import mitsuba

    mitsuba.set_variant(variant)
    return mitsuba, drjit


def mitsuba_mesh(mesh):
    mi, _ = mitsuba()
    shape = mi.Mesh("head", len(mesh.vertices), len(mesh.triangles), has_vertex_normals=True)
    buffers = mi.traverse(shape)
    buffers["vertex_positions"] = mi.Float(mesh.vertices.ravel())
    buffers["faces"] = mi.UInt32(mesh.triangles.ravel().astype(np.uint32))
    buffers.update()
    return shape


def mitsuba_ray_test(mesh, camera, lighting):
    """Camera rays once, then the shadow rays of all the lights in one fused kernel."""
    mi, dr = mitsuba()
    shape = mitsuba_mesh(mesh)
    shape.add_attribute("vertex_albedo", 1, mesh.albedo @ LUMINANCE)
    scene = mi.load_dict({"type": "scene", "head": shape})
    side = camera.size * camera.samples
    index = dr.arange(mi.UInt32, side * side)
    column, row = index % side, index // side
    x, y = ((mi.Float(k) + 0.5 - side / 2) * (camera.width / side) for k in (column, row))
    pixel = row // camera.samples * camera.size + column // camera.samples
    shown = True
    if camera.aperture is not None:
        shown = dr.gather(mi.Bool, mi.Bool(camera.aperture.ravel()), pixel)
    rays = mi.Ray3f(mi.Point3f(x, -y, 1000), mi.Vector3f(0, 0, -1))
    hit = scene.ray_intersect(rays, mi.RayFlags.All, coherent=True, active=shown)
    albedo = shape.eval_attribute_1("vertex_albedo", hit, hit.is_valid()) / camera.samples**2
    normal, valid = mi.Normal3f(hit.sh_frame.n), hit.is_valid()
    origin = mi.Point3f(hit.p + 0.02 * normal)
    dr.eval(origin, normal, albedo, valid, pixel)
    kept = dr.compress(valid)
    count, area = dr.opaque(mi.UInt32, len(kept)), camera.size**2

    def batch(directions):
        ray = dr.arange(mi.UInt32, len(kept) * len(directions))
        light = ray // count
        sample = dr.gather(mi.UInt32, kept, ray - light * count)
        start = dr.gather(mi.Point3f, origin, sample)
        towards = dr.gather(mi.Vector3f, mi.Float(directions.ravel()), light)
        falloff = 1
        if lighting.distance:
            towards -= start / lighting.distance
            falloff = dr.rsqrt(dr.squared_norm(towards)) ** 3
        cosine = dr.dot(dr.gather(mi.Normal3f, normal, sample), towards) * falloff
        shadow = mi.Ray3f(mi.Ray3f(start, towards), lighting.distance or 1e6)
        lit = (cosine > 0) & ~scene.ray_test(shadow, coherent=True, active=cosine > 0)
        images = dr.zeros(mi.Float, len(directions) * area)
        value = cosine * dr.gather(mi.Float, albedo, sample)
        place = light * area + dr.gather(mi.UInt32, pixel, sample)
        (dr.scatter_add if camera.samples > 1 else dr.scatter)(images, value, place, lit)
        return images.numpy().reshape(-1, camera.size, camera.size)

    directions, step = lighting.directions.astype(np.float32), _RAYS_AT_ONCE // side**2
    parts = [batch(directions[k : k + step]) for k in range(0, len(directions), step)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def embree(mesh, camera, lighting):
    """Occlusion rays for the lit samples only. embreex has no rasteriser, so it is lent ours."""
    from embreex import mesh_construction, rtcore_scene

    from facesim.renderers.gbuffer import rasterize

    seen = rasterize(mesh, camera)
    origin, normal = (np.ascontiguousarray(f.T[seen.hit]) for f in (seen.origin, seen.normal))
    albedo, pixel = (LUMINANCE @ seen.albedo)[seen.hit] / camera.samples**2, seen.pixel[seen.hit]
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, mesh.vertices, mesh.triangles)
    scene.run(origin[:1], normal[:1], query="OCCLUDED")  # builds the tree before threads share it
    images = np.zeros((len(lighting), camera.size**2), np.float32)

    def shade(index):
        direction = lighting.directions[index].astype(np.float32)
        if lighting.distance:
            towards = direction - origin / np.float32(lighting.distance)
            cosine = np.einsum("ij,ij->i", normal, towards)
            lit = np.flatnonzero(cosine > 0)
            towards = towards.take(lit, 0)
            value = cosine[lit] * np.einsum("ij,ij->i", towards, towards) ** -1.5
        else:
            cosine = normal @ direction
            lit = np.flatnonzero(cosine > 0)
            towards, value = np.tile(direction, (len(lit), 1)), cosine[lit]
        reach = np.full(len(lit), lighting.distance or 1e6, np.float32)
        value *= albedo[lit] * (scene.run(origin.take(lit, 0), towards, reach, "OCCLUDED") < 0)
        if camera.samples > 1:
            images[index] = np.bincount(pixel[lit], value, camera.size**2)
        else:
            images[index, pixel[lit]] = value

    threads.each(shade, range(len(lighting)))
    return images.reshape(-1, camera.size, camera.size)


def mitsuba_render(mesh, camera, lighting):
    """Mitsuba's own `render` at one sample a pixel, with the scene built once. Distant lamps."""
    mi, dr = mitsuba()
    transform, half = mi.ScalarTransform4f, camera.width / 2
    film = {"type": "hdrfilm", "width": camera.size, "height": camera.size}
    sensor = {
        "type": "orthographic",
        "to_world": transform().look_at([0, 0, 1000], [0, 0, 0], [0, 1, 0]).scale([half, half, 1]),
        "film": film | {"rfilter": {"type": "box"}, "pixel_format": "luminance"},
    }
    parts = {"lamp": {"type": "directional"}, "sensor": sensor, "head": mitsuba_mesh(mesh)}
    integrator = {"type": "direct", "bsdf_samples": 0}
    scene = mi.load_dict({"type": "scene", "integrator": integrator, **parts})
    lamp, images = mi.traverse(scene.emitters()[0]), []
    for direction in lighting.directions:
        aim = transform().look_at([0, 0, 0], (-direction).tolist(), [0.01, 1, 0])
        lamp["to_world"] = mi.Transform4f(aim)
        lamp.update()
        images.append(mi.render(scene, spp=camera.samples**2))
        dr.eval(images[-1])
    return np.array([image.numpy()[..., 0] for image in images])


@cache
def _offscreen(size):
    choose_platform()
    import pyrender

    return pyrender, pyrender.OffscreenRenderer(size, size)


def stock_pyrender(mesh, camera, lighting):
    """pyrender as it comes: 8 bits, a highlight, and shadow maps. Distant lamps."""
    import trimesh

    pyrender, renderer = _offscreen(camera.size)
    scene, half = pyrender.Scene(bg_color=[0, 0, 0]), camera.width / 2
    shape = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)
    scene.add(pyrender.Mesh.from_trimesh(shape))
    back = trimesh.transformations.translation_matrix([0, 0, 1000])
    scene.add(pyrender.OrthographicCamera(half, half, 1, 2000), pose=back)
    lamp, images = scene.add(pyrender.DirectionalLight(intensity=np.pi)), []
    for direction in lighting.directions:
        scene.set_pose(lamp, trimesh.geometry.align_vectors([0, 0, 1], direction))
        images.append(renderer.render(scene, pyrender.RenderFlags.SHADOWS_DIRECTIONAL)[0][..., 1])
    return np.array(images)
