# Interpolation among each face's stored views, by radial basis functions
rbf:
  _target_: facesim.models.viewpoint.rbf.RBF
