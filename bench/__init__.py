"""The Python side of `tcc-kernel bench`: the operators, the project's solutions, and the judge."""
