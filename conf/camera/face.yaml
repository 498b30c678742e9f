# An oval of the inner face, which hides the outline
_target_: facesim.views.camera.CameraSettings
