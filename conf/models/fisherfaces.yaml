# Nearest image among linear discriminants
fisherfaces:
  _target_: facesim.models.image.fisherfaces.Fisherfaces
