"""The x86-64 levels (System V ABI, 3.1.1) that kernels are built for, so that one build serves a cluster."""

from __future__ import annotations

_V2 = ("cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3")
_V3 = (*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
_V4 = (*_V3, "avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl")
LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3}


def level_of(features: str) -> str | None:
    """The one level whose kernels serve a processor with these LLVM features, such as "+avx2,-avx512f".

    Never a lower one: kernels hand each other arrays that are laid out for the widest vectors there are.
    """
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    level = "x86-64-v4" if "avx512f" in present else "x86-64-v3"
    return level if present.issuperset(LEVELS[level]) else None


def numba_variables(level: str) -> dict[str, str]:
    """The environment in which Numba compiles for `level`."""
    # Loops then use vectors as wide as the matrix product's.
    features = [*(f"+{feature}" for feature in LEVELS[level]), "-prefer-256-bit"]
    return {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ",".join(features)}
