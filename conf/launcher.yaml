# Apart from config.yaml, whose own overrides would outrank an experiment's.
defaults:
  - override hydra/launcher: auto
