# Corners and their patches, matched with those of stored views
feature_matching:
  _target_: facesim.models.viewpoint.feature_matching.FeatureMatching
