"""Building blocks of the numba kernels: compilation, SIMD rows, random draws and threads."""
