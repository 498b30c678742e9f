# Facing the camera
_target_: facesim.views.poses.Listed
