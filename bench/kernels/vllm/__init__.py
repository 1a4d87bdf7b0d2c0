"""Triton solutions for the vLLM suite."""
