"""Arrays in, arrays out, no I/O: kernels, their matrices, folds and solvers."""
