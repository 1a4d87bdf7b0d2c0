"""KernelGenBench's 110 ATen operators. PyTorch is the baseline and, in double precision, the reference."""
