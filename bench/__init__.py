"""The Python side of `tcc-kernel bench`: the operators, the project's solutions, and the judge."""

from .verifier import Result, Verifier, VerifierError

__all__ = ["Result", "Verifier", "VerifierError"]
