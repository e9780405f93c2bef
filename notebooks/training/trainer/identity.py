"""Whether two pictures show one person, by MobileFaceNet (Chen and others, 2018).

The file is Espressif's MBF_S8_V1 (MIT) as floating-point ONNX, compressed by xz. It is not shipped.
"""

import lzma
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from faceillum.portraits.relighting.head_maps import SIDE, SIZE

from .dice import places, resized, sampled

_CROP = 112  # pixels
# Where that crop has the eyes, the nose's tip and the mouth's corners, as (column, row).
_TEMPLATE = np.array([[38.3, 51.7], [73.5, 51.5], [56.0, 71.7], [41.6, 92.4], [70.7, 92.2]])
POINTS = ([33, 133], [362, 263], [4], [61], [291])  # the same, as means of MediaPipe's landmarks


def crop_around(points: np.ndarray) -> np.ndarray:
    """The upright square (x, y, side) that brings `POINTS` (5, 2) nearest to their places."""
    wanted = ((_TEMPLATE + 0.5) / _CROP - 0.5) * [1, -1]
    ours, theirs = points - points.mean(0), wanted - wanted.mean(0)
    side = np.vdot(ours, ours) / np.vdot(ours, theirs)
    return np.r_[points.mean(0) - side * wanted.mean(0), side]


class FaceModel:
    """Walks the ONNX graph in PyTorch, so that gradients pass through it."""

    def __init__(self, file: Path, device: torch.device) -> None:
        self.graph = onnx.load_from_string(lzma.decompress(file.read_bytes())).graph
        self.weights = {
            one.name: torch.tensor(onnx.numpy_helper.to_array(one), device=device)
            for one in self.graph.initializer
        }

    def embed(self, tones: Tensor, crops: Tensor) -> Tensor:
        """Unit vectors (N, 512) of the `crops` (N, 3, 1, 1) of sRGB frames."""
        at = crops[:, :2] + crops[:, 2:] / SIDE * places(_CROP, tones.device)
        faces = 2 * sampled(resized(tones, SIZE), at) - 1
        values = dict(self.weights)
        values[self.graph.input[0].name] = faces.contiguous(memory_format=torch.channels_last)
        for node in self.graph.node:
            values[node.output[0]] = _operate(node, *(values[name] for name in node.input))
        return functional.normalize(values[self.graph.output[0].name].float())


def _operate(node: onnx.NodeProto, values: Tensor, *others: Tensor) -> Tensor:
    settings = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
    match node.op_type:
        case "Conv":
            stride, padding = settings["strides"], settings["pads"][:2]
            return torch.conv2d(values, others[0], others[1], stride, padding, 1, settings["group"])
        case "PRelu":  # PyTorch's own is slow to differentiate on a CPU
            slopes = others[0].to(values.dtype)
            return values * torch.addcmul(slopes, 1 - slopes, values.detach().sign().relu_())
        case "Add":
            return values + others[0]
        case "Gemm":
            return functional.linear(values, *others)
        case "Flatten":
            return values.flatten(1)
        case "Identity":
            return values
    raise ValueError(f"the face model has a {node.op_type}, which MobileFaceNet has not")
