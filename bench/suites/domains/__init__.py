"""Thirty problems of six domains, each at five sizes: a suite of CUDABench's shape."""
