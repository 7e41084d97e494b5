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
    """numba's type for so many lanes."""

    def __init__(self, width: int) -> None:
        self.width, self.llvm = width, ir.VectorType(_FLOAT, width)
        super().__init__(f"lanes{width}")


@extending.register_model(Vector)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _typed(function: Callable[..., Any], result: Callable[..., Any]) -> None:
    """`result` gives a function's type from its arguments' types, or None if they don't fit."""
    extending.type_callable(function)(lambda _: result)


def _is_place(values: Any, first: Any) -> bool:
    return bool(
        values.dtype == types.float32 and values.layout == "C" and values.ndim == len(first)
    )


def _pointer(context: Any, builder: Any, kinds: Any, arguments: Any, vector: Vector) -> Any:
    """To the lanes of the first argument, at the index that is the second."""
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), kinds[1], strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    values = context.make_array(kinds[0])(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kinds[0], values, index)
    return builder.bitcast(first, vector.llvm.as_pointer())


def _widened(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Lanes as they are, or a number in all lanes."""
    if kind == vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    one = builder.insert_element(vector.llvm(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INDEX, vector.width)(None))


_typed(lanes.load, lambda a, first, width: Vector(len(width)) if _is_place(a, first) else None)
_typed(lanes.store, lambda a, first, _: types.none if _is_place(a, first) else None)
_typed(lanes.square, lambda _: types.Array(types.float32, 2, "C"))
_typed(lanes.repeated, lambda _, width: Vector(len(width)))


@extending.lower_builtin(lanes.load, types.Array, types.BaseTuple, types.BaseTuple)
def _load(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return builder.load(_pointer(context, builder, call.args, arguments, call.return_type), align=4)


@extending.lower_builtin(lanes.store, types.Array, types.BaseTuple, Vector)
def _store(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _pointer(context, builder, call.args, arguments, call.args[2]), 4)
    return context.get_dummy_value()


@extending.lower_builtin(lanes.repeated, types.Number, types.BaseTuple)
def _repeated(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
    return _widened(context, builder, arguments[0], call.args[0], call.return_type)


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


def _lane_by_lane(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def result(first: Any, second: Any) -> Vector | None:
        fits = second == first or isinstance(second, types.Number)
        return first if isinstance(first, Vector) and fits else None

    def lower(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        second = _widened(context, builder, arguments[1], call.args[1], call.return_type)
        return emit(builder, arguments[0], second, flags=_FLAGS)

    _typed(function, result)
    extending.lower_builtin(function, Vector, types.Any)(lower)


def _across_lanes(function: Callable[..., Any], name: str, *start: float) -> None:
    def lower(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        inputs = [*map(_FLOAT, start), *arguments]
        kind = ir.FunctionType(_FLOAT, [each.type for each in inputs])
        full_name = f"llvm.vector.reduce.{name}.v{call.args[0].width}f32"
        reduction = cgutils.get_or_insert_function(builder.module, kind, full_name)
        return builder.call(reduction, inputs, fastmath=[*_FLAGS, "nnan"])

    _typed(function, lambda vector: types.float32 if isinstance(vector, Vector) else None)
    extending.lower_builtin(function, Vector)(lower)


def _larger(builder: Any, first: Any, second: Any, flags: list[str]) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second, flags=flags), first, second)


for _name, _operation in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _lane_by_lane(_function, getattr(ir.IRBuilder, _operation))
_lane_by_lane(lanes.larger, _larger)
_across_lanes(lanes.total, "fadd", 0.0)
_across_lanes(lanes.greatest, "fmax")
