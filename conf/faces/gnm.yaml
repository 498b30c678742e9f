# Heads sampled from a local copy of the GNM head model
_target_: facesim.faces.morphable.gnm.Gnm
