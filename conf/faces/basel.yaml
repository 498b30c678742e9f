# Heads sampled from a local copy of the Basel Face Model 2017 or 2019
_target_: facesim.faces.morphable.basel.Basel
