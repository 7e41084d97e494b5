"""How numba compiles the functions of `lanes.py`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from flicker.jit import lanes
from flicker.jit.options import FAST_MATH

_FLOAT, _INDEX, _FLAGS = ir.FloatType(), ir.IntType(32), sorted(FAST_MATH)
_CACHE_LINE = 64


class Vector(types.Type):
    """numba's type for a vector of `width` floats."""

    def __init__(self, width: int) -> None:
        self.width, self.llvm = width, ir.VectorType(_FLOAT, width)
        super().__init__(f"lanes{width}")


@extending.register_model(Vector)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _register_type(function: Callable[..., Any], result: Callable[..., Any]) -> None:
    """Register a function's typing: `result` maps argument types to a return type, or None."""
    extending.type_callable(function)(lambda _: result)


def _is_valid_index(values: Any, first: Any) -> bool:
    return bool(
        values.dtype == types.float32 and values.layout == "C" and values.ndim == len(first)
    )


def _pointer(context: Any, builder: Any, kinds: Any, arguments: Any, vector: Vector) -> Any:
    """A vector pointer into the array `arguments[0]`, at the index `arguments[1]`."""
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), kinds[1], strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    values = context.make_array(kinds[0])(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kinds[0], values, index)
    return builder.bitcast(first, vector.llvm.as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """A vector unchanged, or a scalar broadcast to all lanes."""
    if kind == vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    one = builder.insert_element(vector.llvm(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INDEX, vector.width)(None))


_register_type(
    lanes.load, lambda a, first, width: Vector(len(width)) if _is_valid_index(a, first) else None
)
_register_type(lanes.store, lambda a, first, _: types.none if _is_valid_index(a, first) else None)
_register_type(lanes.square, lambda _: types.Array(types.float32, 2, "C"))
_register_type(lanes.repeated, lambda _, width: Vector(len(width)))


@extending.lower_builtin(lanes.load, types.Array, types.BaseTuple, types.BaseTuple)
def _load(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return builder.load(_pointer(context, builder, call.args, arguments, call.return_type), align=4)


@extending.lower_builtin(lanes.store, types.Array, types.BaseTuple, Vector)
def _store(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _pointer(context, builder, call.args, arguments, call.args[2]), 4)
    return context.get_dummy_value()


@extending.lower_builtin(lanes.repeated, types.Number, types.BaseTuple)
def _repeated(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return _broadcast(context, builder, arguments[0], call.args[0], call.return_type)


@extending.lower_builtin(lanes.square, types.BaseTuple)
def _square(context: Any, builder: Any, call: Any, _: Any) -> Any:
    side, array = len(call.args[0]), context.make_array(call.return_type)(context, builder)
    floats = cgutils.alloca_once(builder, _FLOAT, side * side)
    floats.align = _CACHE_LINE
    shape, strides = ([cgutils.intp_t(n) for n in pair] for pair in ((side, side), (4 * side, 4)))
    context.populate_array(
        array, data=floats, shape=shape, strides=strides, itemsize=4, meminfo=None
    )
    return array._getvalue()


def _register_elementwise(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def result(first: Any, second: Any) -> Vector | None:
        fits = second == first or isinstance(second, types.Number)
        return first if isinstance(first, Vector) and fits else None

    def lower(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        second = _broadcast(context, builder, arguments[1], call.args[1], call.return_type)
        return emit(builder, arguments[0], second, flags=_FLAGS)

    _register_type(function, result)
    extending.lower_builtin(function, Vector, types.Any)(lower)


def _register_reduction(function: Callable[..., Any], name: str, *start: float) -> None:
    def lower(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        inputs = [*map(_FLOAT, start), *arguments]
        kind = ir.FunctionType(_FLOAT, [each.type for each in inputs])
        full_name = f"llvm.vector.reduce.{name}.v{call.args[0].width}f32"
        reduction = cgutils.get_or_insert_function(builder.module, kind, full_name)
        return builder.call(reduction, inputs, fastmath=[*_FLAGS, "nnan"])

    _register_type(function, lambda vector: types.float32 if isinstance(vector, Vector) else None)
    extending.lower_builtin(function, Vector)(lower)


def _larger(builder: Any, first: Any, second: Any, flags: list[str]) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second, flags=flags), first, second)


for _name, _operation in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _register_elementwise(_function, getattr(ir.IRBuilder, _operation))
_register_elementwise(lanes.larger, _larger)
_register_reduction(lanes.total, "fadd", 0.0)
_register_reduction(lanes.greatest, "fmax")
