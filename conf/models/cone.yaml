# Distance to each face's illumination cone, with attached shadows
cone:
  _target_: facesim.models.lighting.cone.Cone
