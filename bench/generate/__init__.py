"""The Python side of `tcc-kernel bench generate`, which only calls the providers' SDKs."""
