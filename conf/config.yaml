# An option's file names a class, whose signature gives its keys, ranges and defaults.
defaults:
  - launcher
  - _self_
  - camera: face  # before faces, so that a face source can choose another
  - faces: builtin
  - lights: harvard
  - poses: frontal
  - expressions: neutral
  - renderer: native
  - capture: ideal
  - split: own
  - normalizer: none
  - models: [correlation, eigenfaces, eigenfaces_drop3, fisherfaces, subspace, cone]
  - task: identify
  - experiment: none
