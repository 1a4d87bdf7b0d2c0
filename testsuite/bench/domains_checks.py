"""What the suite `domains` promises of the cases that only a GPU runs."""

from unittest import mock

import pytest
import torch

from tcc_kernel.bench import suites
from tcc_kernel.bench.kernels.domains.linear_algebra import axpy
from tcc_kernel.bench.suites.call import Call
from tcc_kernel.bench.suites.domains import problem
from tcc_kernel.bench.suites.draw import Draw
from tcc_kernel.bench.suites.outputs import tensors

OPERATORS = [each.operator for each in suites.entries("domains").values()]
BYTES = {1: (16e3, 40e3), 2: (0.7e6, 1.3e6), 3: (14e6, 26e6), 4: (240e6, 270e6), 5: (1e9, 1.2e9)}


def of_size(size):
    return [each for each in OPERATORS if each.size_class == size]


def outputs(function, operator, case, draw):
    call = Call(operator.overloads["default"].signature, case.make(draw))
    return call, tensors({"result": function(*call.spelled()[0]), **call.written()})


@pytest.mark.parametrize("size", BYTES)
def test_each_timed_case_moves_the_bytes_of_its_size(size):
    shapes_only = Draw(torch.device("cpu"), 0, 0)
    shapes_only.device = torch.device("meta")
    for operator in of_size(size):
        (timed,) = (each for each in operator.cases() if each.size != "small")
        # These two results' shapes are found from the data, and they are small beside the inputs.
        is_unknown = "histogram" in operator.name or "sparse" in operator.name
        baseline = (lambda *_: None) if is_unknown else operator.overloads["default"].baseline
        call, results = outputs(baseline, operator, timed, shapes_only)
        moved = sum(each.nbytes for each in (*tensors(call.given).values(), *results.values()))
        assert BYTES[size][0] < moved < BYTES[size][1], operator.name
        assert (timed.size == "large", timed.is_huge) == (size >= 4, size == 5)


def test_a_reference_in_chunks_gives_what_the_whole_does():
    for operator in of_size(2):
        overload, case = operator.overloads["default"], list(operator.cases())[-1]
        if overload.reference is overload.baseline:
            continue
        with mock.patch.object(problem, "CHUNK_ELEMENTS", 10_000):
            whole, chunked = (
                outputs(each, operator, case, Draw(torch.device("cpu"), 0, 0))[1]
                for each in (overload.baseline, overload.reference)
            )
        torch.testing.assert_close(chunked, whole)


def test_each_level_of_prompt_says_less_but_names_the_timed_shape():
    for operator in OPERATORS:
        detailed, algorithm, line = operator.descriptions
        shape = list(operator.cases())[-1].name.partition(": ")[2]
        assert len(detailed) > len(algorithm) > len(line)
        assert all(each.startswith(operator.summary) and shape in each for each in operator.descriptions)


def test_a_solution_refuses_tensors_that_it_would_misread():
    with pytest.raises(ValueError, match=r"a tensor has the shape \[7\], expected \[8\]"):
        axpy(1.0, torch.ones(8), torch.ones(7))
    with pytest.raises(ValueError, match="the tensors must be contiguous"):
        axpy(1.0, torch.ones(8), torch.ones(16)[::2])
