"""A numba type that holds one number for each of 64 chains, and stays in the processor's vector registers.

numba vectorises loops over arrays, but then every partial sum makes a round trip through memory. A `Vector`
is an LLVM vector instead, which LLVM splits to suit the processor (AVX-512, AVX2, NEON). Arithmetic is
elementwise and exactly IEEE. A comparison gives a *mask*: a uint64 whose bit k belongs to lane k.
Everything here works only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 64

intrinsic: Callable[..., Any] = extending.intrinsic  # Its own type hints do not survive being called.

Lowered = tuple[Any, Callable[..., Any]]  # A signature, and the function that emits its instructions.


class Vector(types.Type):
    """The type of `LANES` numbers of one dtype."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def _integers(values: list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(values)), values)


def _spread(context: Any, builder: ir.IRBuilder, value: ir.Value, given: Any, vector: Vector) -> ir.Value:
    """`value` if it is a vector already, or else a copy of it in every lane."""
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, vector.dtype), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, empty, _integers([0] * LANES))


def _define(operation: Callable[..., Any], emit: Callable[..., ir.Value], result: Any = None) -> None:
    """Define `vector <operation> vector or number`, of type `result` or else the vector's."""

    @type_callable(operation)
    def typing(context: Any) -> Callable[..., Any]:
        def typer(left: Any, right: Any) -> Any:
            fits = isinstance(left, Vector) and (right == left or isinstance(right, types.Number))
            return (result or left) if fits else None

        return typer

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    def lowering(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        left, right = signature.args
        return emit(builder, args[0], _spread(context, builder, args[1], right, left))


def _by_dtype(on_floats: str, on_integers: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
        integers = isinstance(left.type.element, ir.IntType)
        return getattr(builder, on_integers if integers else on_floats)(left, right)

    return emit


def _less(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    # Without AVX-512, LLVM packs 64 booleans one at a time, but 32 in a few instructions.
    words = []
    for start in 0, 32:
        lanes = _integers(list(range(start, start + 32)))
        below = builder.fcmp_ordered("<", *(builder.shuffle_vector(x, x, lanes) for x in (left, right)))
        words.append(builder.zext(builder.bitcast(below, ir.IntType(32)), ir.IntType(LANES)))
    return builder.or_(words[0], builder.shl(words[1], ir.IntType(LANES)(32)))


_define(operator.add, _by_dtype("fadd", "add"))
_define(operator.sub, _by_dtype("fsub", "sub"))
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
_define(operator.lt, _less, types.uint64)


@intrinsic
def full(typing: Any, value: Any) -> Lowered:
    """`value` in every lane."""
    vector = Vector(types.unliteral(value))
    return vector(value), lambda context, builder, _, args: _spread(context, builder, args[0], value, vector)


@intrinsic
def where(typing: Any, mask: Any, chosen: Vector, other: Vector) -> Lowered:
    """`chosen` in the lanes whose bit of `mask` is set, and `other` in the rest."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        # Testing each lane's own bit compiles well everywhere; a cast to 64 booleans does only on AVX-512.
        halves = builder.bitcast(args[0], ir.VectorType(ir.IntType(32), 2))
        words = builder.shuffle_vector(halves, halves, _integers([lane // 32 for lane in range(LANES)]))
        bits = builder.and_(words, _integers([1 << lane % 32 for lane in range(LANES)]))
        return builder.select(builder.icmp_unsigned("!=", bits, _integers([0] * LANES)), args[1], args[2])

    return chosen(types.uint64, chosen, chosen), emit


@intrinsic
def convert(typing: Any, vector: Vector, dtype: Any) -> Lowered:
    """The same values as floats: from uint32 below 2³¹ to float32, or from float32 to float64."""
    result = Vector(dtype.instance_type)
    cast = ir.IRBuilder.sitofp if vector.dtype == types.uint32 else ir.IRBuilder.fpext
    return result(vector, dtype), lambda context, builder, _, args: cast(
        builder, args[0], context.get_value_type(result)
    )


@intrinsic
def view(typing: Any, vector: Vector, dtype: Any) -> Lowered:
    """The same bits as another dtype of the same width."""
    result = Vector(dtype.instance_type)
    return result(vector, dtype), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(result)
    )


@intrinsic(prefer_literal=True)
def stack_rows(typing: Any, count: types.IntegerLiteral) -> Lowered:
    """A pointer to `count` rows of float32 on the calling kernel's stack. `count` must be a constant."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        with builder.goto_entry_block():
            rows = builder.alloca(ir.ArrayType(ir.FloatType(), count.literal_value * LANES))
        rows.align = 64
        return builder.bitcast(rows, ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(count), emit


def _row_pointer(context: Any, builder: ir.IRBuilder, array: types.Array, args: Any) -> ir.Value:
    bare = isinstance(array, types.CPointer)
    data = args[0] if bare else context.make_array(array)(context, builder, args[0]).data
    rows = builder.bitcast(data, context.get_value_type(Vector(array.dtype)).as_pointer())
    return builder.gep(rows, [args[1]])


@intrinsic
def load(typing: Any, array: types.Array, row: Any) -> Lowered:
    """Row `row` of `stack_rows` or of a C-contiguous array, read as if it had `LANES` columns."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.load(_row_pointer(context, builder, array, args), align=4)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(typing: Any, array: types.Array, row: Any, vector: Vector) -> Lowered:
    """Overwrite what `load` would read."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, array, args), align=4)

    return types.none(array, types.intp, Vector(array.dtype)), emit
