"""All numba and llvmlite plumbing. It knows nothing about money."""
