"""Solutions for the cuBLAS routines."""
