# The cropped Extended Yale B photographs
_target_: facesim.faces.photos.yaleb.YaleB
