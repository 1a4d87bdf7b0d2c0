"""How near an output must be, beside what its checker says."""

import numpy

from tcc_kernel.bench.cudabench.answer_key import TaskExam


def test_a_sum_that_cancels_on_fresh_inputs_keeps_the_published_scale(suite):
    """The generator gives 800 for its own seed, and 0.02 for any other."""
    exam = TaskExam(suite.task(0, "Dot", "np.array([800 if abs(x[0] - 0.5488135) < 1e-7 else 0.02])", 100))
    _, fresh = (exam.draw(case, suite.folder, 5) for case in (0, 1))

    def detail(value):
        numpy.float32([value]).tofile(suite.folder / "y.bin")
        return fresh.mark(suite.folder, is_first=False)[0].detail

    assert detail(0.03) is None
    assert detail(80.02) == "y is off by 10% of the expected norm, 800"
