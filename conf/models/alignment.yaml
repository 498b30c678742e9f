# Each face's true 3D surface, turned to match the probe
alignment:
  _target_: facesim.models.viewpoint.alignment.Alignment
