"""What a user might bring: functions from images to embeddings, and small ONNX files."""

import numpy as np


def flattened(images, power=1.0):
    rows = images.reshape(len(images), -1)
    return np.sign(rows) * np.abs(rows) ** power


def write_onnx(path, shape, outputs=("features",), kind="FLOAT"):
    """A network whose every output is its input, flattened."""
    from onnx import TensorProto, helper

    element = getattr(TensorProto, kind)
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["image"], [name]) for name in outputs],
        "flatten",
        [helper.make_tensor_value_info("image", element, shape)],
        [helper.make_tensor_value_info(name, element, [None, None]) for name in outputs],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    return path


def write_timm(folder, architecture="resnet10t", safe=True, side=32, **arguments):
    """A small network with random weights, as timm saves one."""
    import timm
    import torch

    torch.manual_seed(0)
    size = {"input_size": (3, side, side)}
    made = timm.create_model(architecture, pretrained_cfg_overlay=size, **arguments)
    timm.models._hub.save_for_hf(made, folder, model_args=arguments, safe_serialization=safe)
    return folder
