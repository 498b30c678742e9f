# Distance to the span of each face's nine spherical-harmonic images
harmonics:
  _target_: facesim.models.lighting.harmonics.Harmonics
