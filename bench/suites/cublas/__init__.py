"""KernelGenBench's 50 cuBLAS routines. cuBLAS is the baseline, and the references are written in PyTorch."""
