# @package _global_
# Cones, the class prior, and a CNN and a transformer layer by layer, under the Yale B lights
defaults:
  - override /lights: yaleb
  - override /split: subsets
  - override /models: [cone, cone_cast, class_prior]

models:
  resnet18:
    base: network
    name: timm/resnet18.a1_in1k
    layer: [layer*, output]
  dinov2:
    base: network
    name: facebook/dinov2-small
    layer: [encoder.layer.2, encoder.layer.5, encoder.layer.8, encoder.layer.11, output]

task:
  representation: true

hydra:
  sweeper:
    params:
      capture: ideal, photographic
      shown: ${if_photographs:'photographs,renders','null'}
