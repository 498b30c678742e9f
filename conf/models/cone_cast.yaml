# Distance to each face's illumination cone, with shadows cast by its recovered surface
cone_cast:
  _target_: facesim.models.lighting.cone_cast.ConeCast
