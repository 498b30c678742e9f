# Relights each face by what it has learnt of how faces in general shade
class_prior:
  _target_: facesim.models.lighting.class_prior.ClassPrior
