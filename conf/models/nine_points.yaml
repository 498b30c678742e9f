# Distance to the span of each face rendered under nine points of light
nine_points:
  _target_: facesim.models.lighting.nine_points.NinePoints
