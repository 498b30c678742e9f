# Nearest image by normalised correlation
correlation:
  _target_: facesim.models.image.correlation.Correlation
