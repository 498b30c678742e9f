# The whole head
_target_: facesim.views.camera.CameraSettings
width: 320
aperture: none
pivot: 70
