# @package _global_
# The same models on photographs and on as many rendered heads: add faces=… faces.path=…
defaults:
  - override /capture: photographic
  - override /models:
      - correlation
      - eigenfaces
      - eigenfaces_drop3
      - fisherfaces
      - subspace
      - cone
      - harmonics
      - gradient_angle
      - gabor_jets
      - edges
      - cone_cast

hydra:
  sweeper:
    params:
      shown: photographs, renders
      seed: 0,1,2,3,4
