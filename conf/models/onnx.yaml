# Your network, from an ONNX file
onnx:
  _target_: facesim.models.external.onnx_network.OnnxNetwork
