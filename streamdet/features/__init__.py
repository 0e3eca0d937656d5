"""Ring buffers, I/Q correction and the Numba kernels."""
