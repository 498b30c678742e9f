# The viewpoint study: 15 test views, and swings about 0° and 60°
_target_: facesim.views.poses.InterExtraOrtho
