# Heads sampled from a local copy of ICT-FaceKit
_target_: facesim.faces.morphable.ict.Ict
