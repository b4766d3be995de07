"""An ONNX graph under construction, in which a value stands for the memory of a tensor.

A view only says where in that memory its numbers lie. So `view`, `permute`, slicing and their kin
need no translation, and a write through one view is seen through all the others.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from mnist_app.sharing.graphs.private import StorageWeakRef
from mnist_app.sharing.onnx_model import OPSET

TYPES = {  # onnxruntime-web has no float64
    torch.float32: onnx.TensorProto.FLOAT,
    torch.int64: onnx.TensorProto.INT64,
    torch.int32: onnx.TensorProto.INT32,
    torch.uint8: onnx.TensorProto.UINT8,
    torch.bool: onnx.TensorProto.BOOL,
}


class Value(NamedTuple):
    name: str
    shape: tuple[int, ...]


class Graph:
    def __init__(self) -> None:
        self.inputs: list[onnx.ValueInfoProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.names: dict[object, str] = {}  # so that nothing is computed or stored twice
        self.memory: dict[StorageWeakRef, Value] = {}  # of the tensors that depend on an input

    def input(self, name: str, tensor: Tensor) -> None:
        self.inputs.append(helper.make_tensor_value_info(name, TYPES[tensor.dtype], tensor.shape))
        self.write(tensor, Value(name, tuple(tensor.shape)))

    def holds(self, tensor: Tensor) -> Value | None:
        return self.memory.get(StorageWeakRef(tensor.untyped_storage())) if tensor.numel() else None

    def node(
        self, kind: str, inputs: Sequence[Any], shape: Sequence[int], /, **settings: Any
    ) -> Value:
        """`inputs` are values, or lists of whole numbers."""
        values = [x if isinstance(x, Value) else self.array(np.array(x, np.int64)) for x in inputs]
        names = [value.name for value in values]
        key = (kind, *names, repr(settings))
        if key not in self.names:
            self.names[key] = f"v{len(self.names)}"
            self.nodes.append(helper.make_node(kind, names, [self.names[key]], **settings))
        return Value(self.names[key], tuple(shape))

    def array(self, array: np.ndarray) -> Value:
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self.names:
            self.names[key] = f"v{len(self.names)}"
            self.constants.append(numpy_helper.from_array(array, self.names[key]))
        return Value(self.names[key], array.shape)

    def constant(self, tensor: Tensor) -> Value:
        for dim, size in enumerate(tensor.shape):
            if size > 1 and (tensor == tensor.narrow(dim, 0, 1)).all():
                tensor = tensor.narrow(dim, 0, 1)
        return self.array(tensor.detach().numpy())

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        return value if value.shape == tuple(shape) else self.node("Reshape", [value, shape], shape)

    def expand(self, value: Value, shape: Sequence[int]) -> Value:
        return value if value.shape == tuple(shape) else self.node("Expand", [value, shape], shape)

    def arrange(self, value: Value, dims: list[int]) -> Value:
        """Sort the axes of `value`, which are the dimensions `dims` of some tensor."""
        order = np.argsort(dims).tolist()
        shape = [value.shape[axis] for axis in order]
        long = [axis for axis in order if value.shape[axis] > 1]
        if long == sorted(long):  # no number has to move
            return self.reshape(value, shape)
        return self.node("Transpose", [value], shape, perm=order)

    def cut(self, value: Value, starts: list[int], sizes: list[int]) -> Value:
        ends = np.add(starts, sizes)
        whole = value.shape == tuple(sizes)
        return value if whole else self.node("Slice", [value, starts, ends], sizes)

    def read(self, tensor: Tensor) -> Value:
        return self.expand(self.read_once(tensor), tensor.shape)

    def read_once(self, tensor: Tensor) -> Value:
        """A tensor's numbers, with size 1 along the dimensions in which it only repeats them."""
        if not (memory := self.holds(tensor)):
            return self.constant(tensor)
        dims = [dim for dim in layout(tensor) if tensor.size(dim) > 1 and tensor.stride(dim)]
        shape = [size if dim in dims else 1 for dim, size in enumerate(tensor.shape)]
        if not (box := _box(tensor, dims)):
            flat = self.reshape(memory, [math.prod(memory.shape)])
            return self.node("Gather", [flat, _places(tensor)], tensor.shape)
        whole, starts, sizes = box
        if sizes != whole:
            memory = self.cut(self.reshape(memory, whole), starts, sizes)
        if dims != sorted(dims):
            memory = self.arrange(self.reshape(memory, [shape[dim] for dim in dims]), dims)
        return self.reshape(memory, shape)

    def write(self, tensor: Tensor, value: Value) -> None:
        """`value` has the tensor's numbers in the order of `layout(tensor)`."""
        if tensor.numel() < _capacity(tensor):
            memory = self.read(tensor.as_strided([_capacity(tensor)], [1], 0))
            if box := _box(tensor, [dim for dim in layout(tensor) if tensor.size(dim) > 1]):
                value = self._paste(
                    self.reshape(value, box[2]), self.reshape(memory, box[0]), box[1]
                )
            else:
                places = _places(tensor.permute(layout(tensor))).ravel()
                inputs = [memory, places, self.reshape(value, places.shape)]
                value = self.node("ScatterElements", inputs, memory.shape)
        self.memory[StorageWeakRef(tensor.untyped_storage())] = value

    def _paste(self, value: Value, old: Value, starts: list[int]) -> Value:
        """Surround `value` with the rest of `old`, one axis at a time."""
        starts = list(starts)
        for axis, size in enumerate(old.shape):
            start, end = starts[axis], starts[axis] + value.shape[axis]
            shape, parts = list(value.shape), []
            for starts[axis], shape[axis] in ((0, start), (end, size - end)):
                parts.append([self.cut(old, starts, shape)] if shape[axis] else [])
            starts[axis], shape[axis] = 0, size
            if any(parts):
                value = self.node("Concat", [*parts[0], value, *parts[1]], shape, axis=axis)
        return value

    def model(self, outputs: dict[str, Tensor]) -> onnx.ModelProto:
        """The part of the graph that these outputs need."""
        nodes = [helper.make_node("Identity", [self.read(x).name], [n]) for n, x in outputs.items()]
        needed = {node.input[0] for node in nodes}
        for node in reversed(self.nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)
        graph = helper.make_graph(
            nodes[::-1],
            "graph",
            [each for each in self.inputs if each.name in needed],
            [helper.make_tensor_value_info(n, TYPES[x.dtype], x.shape) for n, x in outputs.items()],
            [each for each in self.constants if each.name in needed],
        )
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])


def layout(tensor: Tensor) -> list[int]:
    """A tensor's dimensions in the order that they have in memory, the outermost first."""
    return sorted(range(tensor.dim()), key=lambda dim: -tensor.stride()[dim])


def _capacity(tensor: Tensor) -> int:
    return tensor.untyped_storage().nbytes() // tensor.element_size()


def _places(tensor: Tensor) -> np.ndarray:
    places = torch.arange(_capacity(tensor))
    return places.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).numpy()


def _box(tensor: Tensor, dims: list[int]) -> tuple[list[int], list[int], list[int]] | None:
    """A shape for the memory in which the tensor is one block, and that block's start and size."""
    strides = [_capacity(tensor), *(tensor.stride(dim) for dim in dims), 1]
    whole, rests = np.divmod(strides[:-1], strides[1:])
    if rests.any():
        return None
    starts = np.array(np.unravel_index(int(tensor.storage_offset()), whole))
    sizes = [*(tensor.size(dim) for dim in dims), 1]
    if (starts + sizes > whole).any():
        return None
    axes = len(dims) if dims and whole[-1] == 1 else None  # a last axis of 1 makes copying slow
    return whole.tolist()[:axes], starts.tolist()[:axes], sizes[:axes]
