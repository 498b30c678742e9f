# Your own yaw, pitch and roll angles
_target_: facesim.views.poses.Listed
