# Do these two images show the same person?
defaults:
  - _self_
  - override /split@_global_.split: all

_target_: facesim.tasks.match.Match
