# Natural light: HDR or EXR maps, or generated skies, turned about the head
_target_: facesim.lights.environment.Environment
