"""CUDABench: tasks that come from a data set, each with its own generator of inputs and its own checker.

docs/cudabench.md has the method.
"""
