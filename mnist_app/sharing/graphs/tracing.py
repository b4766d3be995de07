"""Write each operation that PyTorch performs, forward or backward, into an ONNX graph."""

import random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mnist_app.checkup.lines import Lines
from mnist_app.findings import Place
from mnist_app.sharing.graphs.graph import TYPES, Graph, Value, layout
from mnist_app.sharing.graphs.private import TorchDispatchMode, decomposition_table
from mnist_app.sharing.graphs.rewrites import REWRITES
from mnist_app.training.outputs import tensors_in
from mnist_app.training.recorder import Call

SAME_NAME = "abs add ceil cos div erf exp floor log mul neg pow reciprocal round sigmoid sign sin"
SAME_NAME += " sqrt sub tanh where"
COMPARISONS = {
    "eq": "Equal",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
}
ELEMENTWISE = {
    **{name: name.title() for name in SAME_NAME.split()},
    **{f"logical_{name}": name.title() for name in ("and", "or", "not")},
    **dict.fromkeys(["clone", "_to_copy", "convert_element_type"], "Identity"),
    **{"maximum": "Max", "minimum": "Min", "sgn": "Sign"},
    **COMPARISONS,
}
REDUCTIONS = {"sum": "ReduceSum", "mean": "ReduceMean", "amax": "ReduceMax", "amin": "ReduceMin"}
SOFTMAXES = {"_softmax": "Softmax", "_safe_softmax": "Softmax", "_log_softmax": "LogSoftmax"}
RANDOM = {"rand": "RandomUniform", "randn": "RandomNormal"}
OTHERS = {"mm", "bmm", "cat", "argmax", "index_select", "index_add", "gather", "scatter_add"}
TRANSLATED = {*ELEMENTWISE, *REDUCTIONS, *SOFTMAXES, *RANDOM, *OTHERS}
VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}  # PyTorch does not call them so
PEEKS = ("numpy", "tolist", "__array__")  # these read a tensor without any operation


class Tracer(TorchDispatchMode):
    """Operations on constants just run. Others are translated, or taken apart until they can be."""

    def __init__(self, graph: Graph, lines: Lines):
        super().__init__()
        self.graph, self.lines = graph, lines
        self.operations: list[str] = []  # the one in hand, after those that it is a part of
        self.places: dict[str, Place] = {}  # where the learner's code last asked for each
        self.seeds = random.Random(0)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        self.begin(name)
        result = self.perform(func, name, args, kwargs or {})
        self.operations.pop()  # after an error it stays, to be named
        return result

    def begin(self, name: str) -> None:
        if not self.operations and (place := self.lines.innermost()):
            self.places[name] = place
        self.operations.append(name)

    def refuse_peeks(self, call: Call) -> None:
        """The numbers that Python saw just now would stay in the graph as constants."""
        if call.name in PEEKS and self.graph.holds(call.tensors[0]):
            self.begin(call.name)
            raise NotImplementedError(call.name)

    def perform(self, func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        tensors = tensors_in((args, kwargs))
        if torch.Tag.nondeterministic_seeded not in func.tags:
            if "empty" in name:
                return func(*args, **kwargs).zero_()  # or stray memory would be published
            shape_only = name.startswith("new_") or name.endswith("_like")
            if shape_only or not any(map(self.graph.holds, tensors)):
                return func(*args, **kwargs)

        with self:
            if func.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd):
                return func.decompose(*args, **kwargs)
            result = REWRITES[name](*args, **kwargs) if name in REWRITES else NotImplemented
            if result is not NotImplemented:
                return result
        if name in ("view", "_unsafe_view"):
            try:
                return func(*args)
            except RuntimeError:  # the learner's `view` expects PyTorch's layout, and not ours
                with self:
                    return args[0].contiguous().view(args[1])
        if func.is_view or name in VIEWS or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        if name == "copy_":
            self.graph.write(args[0], self.elementwise("clone", args[0], [args[1]]))
            return func(*args, **kwargs)
        if name in TRANSLATED:
            result = func(*args, **kwargs)
            self.graph.write(result, self.translate(name, result, *args))
            return result
        with self:
            if name.endswith("_"):
                return args[0].copy_(getattr(torch.ops.aten, name[:-1])(*args, **kwargs))
            return decomposition_table[func](*args, **kwargs)

    def translate(self, name: str, result: Tensor, x: Any, *rest: Any) -> Value:
        graph, shape = self.graph, result.shape
        if name in ELEMENTWISE:
            operands = [x] if ELEMENTWISE[name] == "Identity" else [x, *rest]
            return self.elementwise(name, result, operands)
        if name in RANDOM:
            seed = float(self.seeds.randrange(2**24))  # near seeds would give related numbers
            return graph.node(RANDOM[name], [], shape, shape=list(shape), seed=seed)
        if name in REDUCTIONS:
            order = layout(x)
            dims = [dim % x.dim() for dim in rest[0]] if rest and rest[0] else order
            value = self.cast(graph.read(x.permute(order)), x.dtype, result.dtype)
            kept, axes = [d for d in order if d not in dims], sorted(map(order.index, dims))
            value = graph.node(REDUCTIONS[name], [value, axes], [*map(x.size, kept)], keepdims=0)
            return graph.arrange(value, kept)
        value = self.in_plain_order(name, result, x, *rest)
        return graph.arrange(value, np.argsort(layout(result)).tolist())

    def in_plain_order(self, name: str, result: Tensor, x: Any, *rest: Any) -> Value:
        """The operations for which it matters which dimension comes first."""
        read = self.graph.read

        def node(kind: str, *inputs: Value, **settings: Any) -> Value:
            return self.graph.node(kind, inputs, result.shape, **settings)

        match name, rest:
            case "mm", [y]:
                a, b = (int(layout(each) == [1, 0]) for each in (x, y))
                x, y = x.T if a else x, y.T if b else y
                return node("Gemm", read(x), read(y), transA=a, transB=b)
            case "bmm", [y]:
                return node("MatMul", read(x if x.stride(0) else x[0]), read(y))
            case "cat", _:
                parts = [self.cast(read(p), p.dtype, result.dtype) for p in x if p.numel()]
                return node("Concat", *parts, axis=rest[0] if rest else 0)
            case "argmax", [dim, *keepdim]:
                return node("ArgMax", read(x), axis=dim, keepdims=int(any(keepdim)))
            case "index_select", [dim, index]:
                return node("Gather", read(x), read(index), axis=dim)
            case "index_add", [0, index, source]:
                inputs = map(read, (x, index[:, None], source))
                return node("ScatterND", *inputs, reduction="add")
            case "gather", [dim, index]:
                return node("GatherElements", read(x), read(index), axis=dim)
            case "scatter_add", [dim, index, source]:
                inputs = map(read, (x, index, source))
                return node("ScatterElements", *inputs, axis=dim, reduction="add")
        return node(SOFTMAXES[name], read(x), axis=rest[0])

    def elementwise(self, name: str, result: Tensor, operands: list[Any]) -> Value:
        """It is done in the result's layout, so that tensors of one layout are never rearranged."""
        dtype = torch.result_type(*operands) if name in COMPARISONS else result.dtype
        order = layout(result)
        values: list[Value] = []
        for x in operands:
            wanted = torch.bool if name == "where" and not values else dtype
            if not (isinstance(x, Tensor) and self.graph.holds(x)):
                x = torch.as_tensor(x, dtype=wanted)
            value = self.graph.read_once(x.expand(result.shape).permute(order))
            values.append(self.cast(value, x.dtype, wanted))
        if ELEMENTWISE[name] != "Identity":
            shape = np.broadcast_shapes(*(value.shape for value in values))
            values = [self.graph.node(ELEMENTWISE[name], values, shape)]
        return self.graph.expand(values[0], result.permute(order).shape)

    def cast(self, value: Value, old: torch.dtype, new: torch.dtype) -> Value:
        return value if old == new else self.graph.node("Cast", [value], value.shape, to=TYPES[new])
