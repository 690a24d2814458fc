"""Two steps of a float32 matrix product, on the processor's widest vectors. Only kernels can call them.

BLAS repacks both matrices on every call, which costs more than the arithmetic when there are few centres or
columns, and NumPy's build takes newer processors for older ones. Numba's own loops keep no block of sums in
registers, so these are spelled out in its intermediate form, which compiles for any processor.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic as _intrinsic

intrinsic: Any = _intrinsic  # callers pass no typing context, which its annotations do not say

_FEATURES = vars(config)["CPU_FEATURES"]
_HAS_AVX512 = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
LANES = 16 if _HAS_AVX512 else 8
# Eight vectors of sums keep two multiply-add units busy, and fit in any processor's registers.
STRIP, GROUP = 2 * LANES, 4

_INDEX = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Matrix:
    """Emits reads and writes of a 2-D float32 array, from a corner on."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any, *corner: Any) -> None:
        self._context, self._builder, self._kind, self._corner = context, builder, kind, corner
        self._array = context.make_array(kind)(context, builder, value)
        self.height = builder.extract_value(self._array.shape, 0)

    def address(self, *steps: Any, kind: Any = _VECTOR) -> Any:
        builder, index = self._builder, cgutils.intp_t
        steps = tuple(index(step) if isinstance(step, int) else step for step in steps)
        place = list(map(builder.add, self._corner or (index(0), index(0)), steps))
        pointer = cgutils.get_item_pointer(self._context, builder, self._kind, self._array, place)
        return builder.bitcast(pointer, kind.as_pointer())

    def load(self, row: Any, column: Any, kind: Any = _VECTOR) -> Any:
        return self._builder.load(self.address(row, column, kind=kind), align=4)

    def store(self, vector: Any, row: Any, column: Any) -> None:
        self._builder.store(vector, self.address(row, column), align=4)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, LANES), lanes))


@intrinsic
def transpose_square(typing: Any, source: Any, target: Any, row: Any, column: Any) -> Any:
    """target[column + j, row + i] = source[row + i, column + j], for i and j under LANES."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        reader = _Matrix(context, builder, source, values[0], values[2], values[3])
        writer = _Matrix(context, builder, target, values[1], values[3], values[2])
        vectors, half = [reader.load(i, 0) for i in range(LANES)], LANES // 2
        weaves = [[start + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for start in (0, half)]
        for _ in range(half.bit_length()):  # perfect shuffles, each of which rotates an index by a bit
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [_shuffle(builder, *pair, weave) for pair in pairs for weave in weaves]
        for j, vector in enumerate(vectors):
            writer.store(vector, j, 0)

    return types.void(source, target, types.intp, types.intp), emit


@intrinsic
def multiply_group(typing: Any, factors: Any, strip: Any, out: Any, row: Any, column: Any) -> Any:
    """out[row : row + GROUP, column : column + STRIP] = factors[row : row + GROUP] @ strip"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left = _Matrix(context, builder, factors, values[0], values[3], cgutils.intp_t(0))
        right = _Matrix(context, builder, strip, values[1])
        writer = _Matrix(context, builder, out, values[2], values[3], values[4])
        zero, starts = ir.Constant(_VECTOR, None), range(0, STRIP, LANES)
        sums = {(j, at): cgutils.alloca_once_value(builder, zero) for j in range(GROUP) for at in starts}
        with cgutils.for_range(builder, right.height) as loop:
            vectors = {at: right.load(loop.index, at) for at in starts}
            for (j, at), total in sums.items():
                factor = builder.insert_element(zero, left.load(j, loop.index, _VECTOR.element), _INDEX(0))
                spread = _shuffle(builder, factor, zero, [0] * LANES)
                product = builder.fmul(spread, vectors[at], flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for (j, at), total in sums.items():
            writer.store(builder.load(total), j, at)

    return types.void(factors, strip, out, types.intp, types.intp), emit
