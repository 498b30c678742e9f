# A pretrained timm or transformers network, by its hub name or folder
network:
  _target_: facesim.models.networks.network.Network
