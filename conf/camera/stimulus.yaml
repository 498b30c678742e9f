# The inner face, in a smooth oval that turns with the head and clears the lips
_target_: facesim.views.camera.CameraSettings
width: 156
aperture: none
cutout: true
