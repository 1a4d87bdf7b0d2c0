"""KernelGenBench's 50 operators from `vllm._custom_ops`, as vLLM 0.13 defines them."""
