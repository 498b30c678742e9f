# The five-point, 112-pixel colour crop that face recognisers expect
_target_: facesim.views.camera.CameraSettings
size: 112
width: 200
aperture: none
color: true
align: five_points
