# Nearest neighbour among grids of Gabor jets
gabor_jets:
  _target_: facesim.models.image.gabor_jets.GaborJets
