"""MediaPipe's networks on OpenCV's dnn, for Intel Macs, which LiteRT does not serve.

The answers are LiteRT's, at about a third of its speed. The detector of far faces has two steps
that OpenCV cannot read, so they are cut from a copy of its graph in memory, and done in NumPy.
"""

import struct
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

# By module, because some releases of LiteRT empty this package's `__init__`.
from tflite.BuiltinOperator import BuiltinOperator
from tflite.Int32Vector import Int32Vector
from tflite.Model import Model
from tflite.Uint8Vector import Uint8Vector
from tflite.Uint16Vector import Uint16Vector

_DATA, _OPERATORS = 4, 10  # the places of Buffer.data and SubGraph.operators in their tables
_BLOCK = 2  # DEPTH_TO_SPACE spreads each pixel's channels over 2 x 2 pixels


def load(content: bytes) -> Callable[[np.ndarray], list[np.ndarray]]:
    """A function from an image to the outputs of the network in this .tflite file."""
    file = bytearray(content)
    model = Model.GetRootAs(file)
    graph = model.Subgraphs(0)
    shapes = [graph.Tensors(index).ShapeAsNumpy()[1:].tolist() for index in graph.OutputsAsNumpy()]
    is_sparse = bool(_operators(model, BuiltinOperator.DENSIFY))
    appendix = _simplify(file, model) if is_sparse else b""
    names = [graph.Tensors(index).Name().decode() for index in graph.OutputsAsNumpy()]
    network = cv2.dnn.readNetFromTFLite(np.frombuffer(file + appendix, np.uint8))

    def run(image: np.ndarray) -> list[np.ndarray]:
        network.setInput(np.ascontiguousarray(image.transpose(2, 0, 1)[None]))
        outputs = [output[0] for output in network.forward(names)]
        outputs = [np.moveaxis(one, 0, 2) if one.ndim == 3 else one for one in outputs]
        outputs = list(map(_depth_to_space, outputs)) if is_sparse else outputs
        return [output.reshape(shape).copy() for output, shape in zip(outputs, shapes)]

    return run


def _operators(model: Any, *kinds: int) -> list[Any]:
    graph = model.Subgraphs(0)
    every = map(graph.Operators, range(graph.OperatorsLength()))
    return [one for one in every if model.OperatorCodes(one.OpcodeIndex()).BuiltinCode() in kinds]


def _simplify(file: bytearray, model: Any) -> bytes:
    """Edit the graph to end before DEPTH_TO_SPACE, and to read dense weights from an appendix."""
    graph, appendix = model.Subgraphs(0), bytearray()
    readers = {one.Inputs(0): one for one in _operators(model, BuiltinOperator.DEQUANTIZE)}
    for densify in _operators(model, BuiltinOperator.DENSIFY):
        tensor = graph.Tensors(densify.Inputs(0))
        buffer = model.Buffers(tensor.Buffer())
        weights = _dense(tensor, buffer.DataAsNumpy().view(np.float16)).tobytes()
        appendix += bytes(-(len(file) + len(appendix)) % 4)  # a vector starts on a whole word
        _point(file, buffer._tab.Pos + buffer._tab.Offset(_DATA), len(file) + len(appendix))
        appendix += struct.pack("<I", len(weights)) + weights
        readers[densify.Outputs(0)].InputsAsNumpy()[0] = densify.Inputs(0)

    last_steps = BuiltinOperator.RESHAPE, BuiltinOperator.DEPTH_TO_SPACE
    sources = {one.Outputs(0): one.Inputs(0) for one in _operators(model, *last_steps)}
    graph.OutputsAsNumpy()[:] = [sources[sources[index]] for index in graph.OutputsAsNumpy()]

    cut = {one._tab.Pos for one in _operators(model, BuiltinOperator.DENSIFY, *last_steps)}
    places = (graph.Operators(index)._tab.Pos for index in range(graph.OperatorsLength()))
    kept = [place for place in places if place not in cut]
    start = graph._tab.Vector(graph._tab.Offset(_OPERATORS))
    struct.pack_into("<I", file, start - 4, len(kept))
    for index, place in enumerate(kept):
        _point(file, start + 4 * index, place)
    return bytes(appendix)


def _point(file: bytearray, pointer: int, target: int) -> None:
    struct.pack_into("<I", file, pointer, target - pointer)


def _dense(tensor: Any, values: np.ndarray) -> np.ndarray:
    """Weights whose last axis is stored as compressed sparse rows."""
    axis = tensor.Sparsity().DimMetadata(3)
    starts = _indices(axis.ArraySegmentsType(), axis.ArraySegments())
    columns = _indices(axis.ArrayIndicesType(), axis.ArrayIndices())
    weights = np.zeros((len(starts) - 1, tensor.Shape(3)), values.dtype)
    weights[np.repeat(np.arange(len(weights)), np.diff(starts)), columns] = values
    return weights


def _indices(kind: int, table: Any) -> np.ndarray:
    vector = (Int32Vector, Uint16Vector, Uint8Vector)[kind - 1]()
    vector.Init(table.Bytes, table.Pos)
    return vector.ValuesAsNumpy().astype(int)


def _depth_to_space(image: np.ndarray) -> np.ndarray:
    return image.reshape(*image.shape[:2], _BLOCK, _BLOCK, -1).swapaxes(1, 2)
