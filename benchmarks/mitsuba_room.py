"""A glossy head in a lit room as Mitsuba would be asked for it: one scene, traced whole."""

import numpy as np

from facesim.renderers import pathtracer


class Room:
    """The head under one distant lamp and an even sky of brightness `fill`."""

    def __init__(self, head, camera, effects, fill):
        import mitsuba as mi

        mi.set_variant("scalar_rgb")
        mi.set_log_level(mi.LogLevel.Error)
        self.mi, self.camera = mi, camera
        # An even blend of twice each layer is their sum. One roughness and grey keep it one scene.
        matte = {"type": "diffuse", "reflectance": pathtracer._rgb(2 * head.albedo[0, 0])}
        coat = {
            "type": "roughdielectric",
            "distribution": "ggx",
            "alpha": float(head.roughness[0] ** 2),
            "int_ior": effects.refractive_index,
            "ext_ior": 1.0,
            "specular_reflectance": {"type": "uniform", "value": 2.0},
            "specular_transmittance": pathtracer._rgb(0.0),
        }
        both = {"type": "blendbsdf", "weight": 0.5, "matte": matte, "coat": coat}
        film = {"type": "hdrfilm", "width": camera.size, "height": camera.size}
        lens = pathtracer._lens(mi, camera, float(np.abs(head.vertices).max()))
        scene = {
            "type": "scene",
            "integrator": {"type": "path", "max_depth": 2 + effects.bounces, "hide_emitters": True},
            "sensor": lens | {"film": film | {"rfilter": {"type": "box"}}},
            "lamp": {"type": "directional", "irradiance": pathtracer._rgb(np.pi)},
            "sky": {"type": "constant", "radiance": pathtracer._rgb(fill)},
            "head": pathtracer._shape(mi, head, both, head.albedo, matte=False),
        }
        scene["sensor"]["sampler"] = {"type": "multijitter"}
        self.scene = mi.load_dict(scene)
        [self.lamp] = [own for own in self.scene.emitters() if not own.is_environment()]

    def image(self, direction, paths, seed=0):
        pathtracer._aim(self.mi, self.lamp, np.asarray(direction), None)
        image = np.array(self.mi.render(self.scene, spp=paths, seed=seed))[..., 1]
        return image if self.camera.aperture is None else image * self.camera.aperture
