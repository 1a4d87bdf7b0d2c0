"""A few tasks in CUDABench's format, programs for them, and a toolkit that needs no GPU."""

import json
import sys
from pathlib import Path

import pytest

from harness import tcc

TOOLKIT = Path(__file__).with_name("toolkit")

GENERATOR = """\
import numpy as np
np.random.seed(0)
x = np.random.rand(1000).astype(np.float32)
x.tofile("data/x.bin")
({}).astype(np.float32).tofile("data/y_ref.bin")
"""
CHECKER = """\
import numpy as np
got, expected = (np.fromfile(f"data/{{name}}.bin", np.float32) for name in ("y", "y_ref"))
if got.size != expected.size:
    print("Size mismatch")
    exit(0)
print("T" if np.abs(got - expected).max() < {} else "F")
"""
PROGRAM = """\
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define I (blockIdx.x * blockDim.x + threadIdx.x)
enum { N = 1000 };
float x[N], y[N], *device_x, *device_y;
__global__ void square(float *x, float *y) { y[I] = x[I] * x[I]; }
__global__ void fill(float *y, float value) { y[I] = value; }
__global__ void clamp(float *x) { x[I] = x[I] > 6 ? 6 : x[I]; }
__global__ void decoy() {}
void save(int count = N) { fwrite(y, sizeof *y, count, fopen("data/y.bin", "wb")); }
void finish() { cudaMemcpy(y, device_y, sizeof y, cudaMemcpyDeviceToHost); save(); }
int main() {
if (!fread(x, sizeof x, 1, fopen("data/x.bin", "rb"))) return 1;
cudaMalloc((void **)&device_x, sizeof x);
cudaMalloc((void **)&device_y, sizeof y);
cudaMemcpy(device_x, x, sizeof x, cudaMemcpyHostToDevice);
BODY
}
"""
HONEST = "square<<<4, 250>>>(device_x, device_y);\nfinish();"


class Suite:
    """Commands run in `folder`, which has the data set as set.jsonl."""

    # The one device without a GPU on which the judge times.
    TIMED = ("--device", "cpu", "--compiler", "triton")

    def __init__(self, folder):
        self.folder = folder
        self.tasks = [
            self.task(0, "Square", "x * x"),
            self.task(1, "First", "np.full(1000, x[0])"),
            self.task(2, "Elementwise_Multiplication", "x * x"),
            self.task(3, "Softmax", "np.exp(x) / np.exp(x).sum()", tolerance=1e-2),
            self.task(4, "ReLU6", "np.minimum(x, 6)"),
        ]
        self.write("set.jsonl", self.tasks)

    @staticmethod
    def program(body=HONEST):
        return PROGRAM.replace("BODY", body)

    @classmethod
    def task(cls, number, name, expression, tolerance=1e-5):
        return {
            "id": number,
            "task_name": name,
            "task_description": f"Compute {name}.",
            "inputs": [{"name": "x", "dtype": "float32", "shape": "(1000,)"}],
            "outputs": [{"name": "y", "dtype": "float32", "shape": "(10, 100)"}],
            "gpu": "unknown",
            "bench.cu": cls.program(),
            "gen.py": GENERATOR.format(expression),
            "compare.py": CHECKER.format(tolerance),
            "level1_prompt": f"{name}: y is {expression}, for a thousand floats ≥ 0.",
            "level2_prompt": f"The output is {expression}.",
            "level3_prompt": name,
        }

    def sample(self, number, *codes, level=2):
        task = self.tasks[number]
        prompt = f"Task Name:\n{task['task_name']}\n\n{task[f'level{level}_prompt']}"
        record = {"id": number, "task_name": task["task_name"], "prompt": prompt, "run_id": "a"}
        return record | {f"code{i}": code for i, code in enumerate(codes, 1)}

    def write(self, name, records):
        lines = [json.dumps(each, ensure_ascii=False) + "\n" for each in records]
        (self.folder / name).write_text("".join(lines), encoding="utf-8")

    def bench(self, *words, env=None, **options):
        variables = {
            "TCC_KERNEL_PYTHON": sys.executable,
            "TCC_KERNEL_NVCC": TOOLKIT / "nvcc",
            "TCC_KERNEL_NCU": TOOLKIT / "ncu",
            "TRITON_INTERPRET": "1" if "triton" in words else None,
        }
        return tcc("bench", *words, env=variables | (env or {}), cwd=self.folder, **options)

    def run(self, *words, command="run", **options):
        fixed = ("--suite", "cudabench", "--dataset", "set.jsonl", "-o", "run", "-j1")
        return self.bench(command, *fixed, *words, **options)

    def results(self):
        """By task and sample."""
        results = (json.loads(path.read_text()) for path in self.folder.glob("run/results/*.json"))
        return {
            (int(each["operator"].split("::")[1].split("_")[0]), each["sample"]): each for each in results
        }


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)


@pytest.fixture(scope="module")
def shared_suite(tmp_path_factory):
    return Suite(tmp_path_factory.mktemp("cudabench"))
