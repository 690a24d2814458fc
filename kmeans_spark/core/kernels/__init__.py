"""Numba kernels: the nearest centre, row operations, SIMD, and how they are compiled and run."""
