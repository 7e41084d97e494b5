"""Rewriting a quantised network so that it stays in bytes, channels last, from end to end.

onnxruntime runs 8-bit convolutions channels last. The operations that PyTorch exports around them
take a fifth of a pass: a float input, byte-wise upsampling, and a float last layer. Each is
replaced here, between transposes that onnxruntime cancels against its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from flicker.poses import Array
from flicker.training.networks.layers import OPSET

_CHANNELS_LAST, _CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
#: The largest quantised weight. With more bits, sums of products overflow on CPUs without VNNI.
SEVEN_BITS = 63
_ONNXRUNTIME = "com.microsoft"


class _Graph:
    """An ONNX graph whose nodes can be looked up, added and replaced."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes = list(graph.node)
        self.arrays = {entry.name: numpy_helper.to_array(entry) for entry in graph.initializer}
        self._added: list[NodeProto] = []

    def maker(self, name: str) -> NodeProto:
        """The node whose output this is."""
        return next(node for node in self.nodes if name in node.output)

    def reader(self, node: NodeProto, kind: str) -> NodeProto:
        """The first node of this operator type downstream of `node`, or `node` itself."""
        while node.op_type != kind:
            node = next(other for other in self.nodes if node.output[0] in other.input)
        return node

    def source(self, node: NodeProto, kind: str) -> NodeProto:
        """The first node of this operator type upstream along first inputs, or `node` itself."""
        while node.op_type != kind:
            node = self.maker(node.input[0])
        return node

    def add(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        """Make a node for the next `replace`, and return its output's name."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}{len(self.nodes) + len(self._added)}.{len(self.arrays)}"
        self._added.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: Array) -> str:
        name = f"constant{len(self.arrays)}"
        self.arrays[name] = array
        return name

    def replace(self, node: NodeProto) -> None:
        """Replace a node with the nodes from `add`. The last of them takes over its output."""
        self._added[-1].output[0], at = node.output[0], self.nodes.index(node)
        self.nodes[at : at + 1], self._added = self._added, []

    def leading_to(self, names: Iterable[str]) -> list[NodeProto]:
        """The nodes that these outputs need, in order."""
        needed, nodes = set(names), []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1]

    def to_file(self, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]) -> bytes:
        """The subgraph between these inputs and outputs, with any added nodes, as an ONNX file."""
        self.nodes, self._added = self.nodes + self._added, []
        nodes = self.leading_to(output.name for output in outputs)
        needed = {name for node in nodes for name in node.input}
        arrays = [numpy_helper.from_array(a, n) for n, a in self.arrays.items() if n in needed]
        graph = helper.make_graph(nodes, "network", inputs, outputs, arrays)
        sets = [helper.make_opsetid("", OPSET), helper.make_opsetid(_ONNXRUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString())


def streamline(file: bytes) -> bytes:
    """The same network with four-byte pixels (1 x height x width x 4) as its input."""
    original = onnx.load_from_string(file).graph
    graph = _Graph(original)
    pixels = _rewrite_input(graph, original.input[0])
    for node in [node for node in graph.nodes if node.op_type == "Resize"]:
        _rewrite_upsampling(graph, node)
    _rewrite_head(graph, [node for node in graph.nodes if node.op_type == "Conv"][-1])
    return graph.to_file([pixels], original.output)


def split(file: bytes) -> tuple[bytes, bytes]:
    """A streamlined network as an encoder and a decoder.

    The encoder outputs the network's last output, followed by the feature maps from which the
    decoder computes the other outputs.
    """
    whole = onnx.shape_inference.infer_shapes(onnx.load_from_string(file)).graph
    graph, (*others, last), handed = _Graph(whole), whole.output, []
    early = {node.output[0]: node for node in graph.leading_to([last.name])}
    read = {name for node in graph.nodes if node.output[0] not in early for name in node.input}
    shared = [node.input[0] for name, node in early.items() if name in read and node.input]
    shapes = {entry.name: _shape_of(entry) for entry in whole.value_info}
    for name in (name for name in shared if name in early):
        maps = graph.add("Transpose", name, perm=_CHANNELS_LAST)
        shape = [shapes[name][axis] for axis in _CHANNELS_LAST]
        handed.append((name, helper.make_tensor_value_info(maps, TensorProto.UINT8, shape)))
    inputs = [entry for _, entry in handed]
    encoder, graph = graph.to_file(whole.input, [last, *inputs]), _Graph(whole)
    for name, entry in handed:
        graph.add("Transpose", entry.name, perm=_CHANNELS_FIRST)
        graph.replace(graph.maker(name))
    return encoder, graph.to_file(inputs, others)


def _shape_of(entry: ValueInfoProto) -> list[int | str]:
    return [side.dim_param or side.dim_value for side in entry.type.tensor_type.shape.dim]


def _rewrite_input(graph: _Graph, picture: ValueInfoProto) -> ValueInfoProto:
    """Feed pixel bytes to the first layer in place of its quantised input. Returns the new input.

    That layer then reads each pair of pixels as one pixel of eight channels, which halves its
    kernel's width.
    """
    first = next(node for node in graph.nodes if picture.name in node.input)
    quantiser, layer = graph.reader(first, "QuantizeLinear"), graph.reader(first, "Conv")
    settings = {attribute.name: attribute.ints for attribute in layer.attribute}
    margins = np.array([0, 0, settings["pads"][1], 0] * 2, np.int64)
    padded = graph.add("Pad", picture.name, margins)
    pairs = graph.add("Reshape", padded, np.array([0, 0, -1, 8], np.int64))
    graph.add("Transpose", pairs, perm=_CHANNELS_FIRST)
    graph.replace(quantiser)
    settings["pads"][1] = settings["pads"][3] = 0
    settings["strides"][1] //= 2
    settings["kernel_shape"][1] //= 2
    filters = graph.arrays[name := graph.maker(layer.input[1]).input[0]]
    filters = np.pad(filters, [(0, 0), (0, 4 - filters.shape[1]), (0, 0), (0, 0)])
    graph.arrays[name] = np.concatenate([filters[..., 0::2], filters[..., 1::2]], axis=1)
    shape = [1, *_shape_of(picture)[2:], 4]
    return helper.make_tensor_value_info(picture.name, TensorProto.UINT8, shape)


def _rewrite_upsampling(graph: _Graph, resize: NodeProto) -> None:
    """Replace a 2x nearest-neighbour resize with copies of whole pixels, and then of whole rows."""
    small = graph.source(resize, "DequantizeLinear").input[0]
    maps = graph.add("Transpose", small, perm=_CHANNELS_LAST)
    shape = graph.add("Shape", maps)
    for axis, growth in ((3, [1, 1, 2, 1]), (2, [1, 2, 2, 1])):
        twice = graph.add("Concat", maps, maps, axis=axis)
        maps = graph.add("Reshape", twice, graph.add("Mul", shape, np.array(growth, np.int64)))
    graph.add("Transpose", maps, perm=_CHANNELS_FIRST)
    graph.replace(graph.reader(resize, "QuantizeLinear"))


def _rewrite_head(graph: _Graph, head: NodeProto) -> None:
    """Replace a 1 x 1 convolution with an integer matrix product that outputs floats."""
    features, scale, zero = graph.source(head, "DequantizeLinear").input
    weights, biases = graph.arrays[head.input[1]][..., 0, 0].T, graph.arrays[head.input[2]]
    steps = np.maximum(abs(weights).max(0), 1e-12) / SEVEN_BITS
    rows = graph.add("Transpose", features, perm=_CHANNELS_LAST)
    rounded, no_offset = np.round(weights / steps).astype(np.int8), np.array(0, np.int8)
    inputs = (rows, rounded, scale, steps, zero, no_offset, biases)
    maps = graph.add("MatMulIntegerToFloat", *inputs, domain=_ONNXRUNTIME)
    graph.add("Transpose", maps, perm=_CHANNELS_FIRST)
    graph.replace(head)
