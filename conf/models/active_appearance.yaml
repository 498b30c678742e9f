# Shape and texture PCA on landmarks, fitted by a learnt search
active_appearance:
  _target_: facesim.models.viewpoint.active_appearance.ActiveAppearance
