"""The project's own solutions. SUITE/FAMILY.py has the wrappers for the operators of suites/SUITE/FAMILY.py.

They are ordinary candidates: plain Triton 3.6, with PyTorch only to allocate and to make views.
"""
