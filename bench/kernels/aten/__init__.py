"""Solutions for the ATen operators."""
