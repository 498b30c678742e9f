# Distance to each face's 3D linear subspace
subspace:
  _target_: facesim.models.lighting.subspace.Subspace
