"""Run folders made up for the tests, in format 1."""

import json
import random

from harness import tcc

COPY_RATE, RATES = 3e12, {"fp32": 5e13, "fp16": 8e14}
PEAK = {
    "format": 1,
    "copy_gb_per_s": COPY_RATE / 1e9,
    "gemm_tflops": {
        "fp32": {"row_major": 50, "k_contiguous": 40.0},
        "fp16": {"row_major": None, "k_contiguous": 800.0},
    },
}


def operator(name, family="pointwise", **changes):
    suite = name.partition("::")[0]
    entry = {"name": name, "suite": suite, "family": family, "is_view": False}
    return entry | {"baseline": "ATen", "baseline_is_library": True} | changes


def case(name="fp32 1024", size="large", seconds=1e-4, baseline=2e-4, host=1e-5, **changes):
    timing = {"flops": 0, "bytes": 1.5e8, "precision": "fp32"} | changes
    timing["candidate"] = {"device": seconds, "host": host, "spread": 0.01}
    timing["baseline"] = {"device": baseline, "host": 5e-6, "spread": 0.02}
    timing = None if size == "small" else timing
    return {"name": name, "size": size, "error": 0.25, "detail": None, "public": True, "timing": timing}


def result(name, sample=0, verdict="correct", **changes):
    is_correct = verdict == "correct"
    return {
        "format": 1,
        "operator": name,
        "sample": sample,
        "candidate": f"{name}.{sample}.py",
        "sha256": f"{sample:064x}",
        "source": "import triton\n",
        "verdict": verdict,
        "compiled": verdict != "compile_error",
        "public": is_correct,
        "message": None if is_correct else f"it ended as {verdict}",
        "case": None,
        "notes": [],
        "cases": [] if verdict == "compile_error" else [case()],
    } | changes


def write_run(folder, operators, results, **changes):
    run = {"format": 1, "tool": "0.1.0", "suite": "all", "label": None, "generator": None, "seed": 1}
    run |= {"compiler": "tcc", "device": "cuda:0", "device_model": "A card", "timed": True, "finished": True}
    (folder / "results").mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(run | {"peak": PEAK, "operators": operators} | changes))
    for index, each in enumerate(results):
        (folder / f"results/{index}.json").write_text(json.dumps(each))
    return folder


def random_case(draw, name, size):
    flops, traffic = draw.choice([0, 10 ** draw.uniform(7, 11)]), 10 ** draw.uniform(6, 9)
    precision = draw.choice(list(RATES))
    least = max(flops / RATES[precision], traffic / COPY_RATE)
    seconds, baseline = (least * 2 ** draw.uniform(-0.3, 2) for _ in range(2))
    host = draw.uniform(5e-6, 5e-5)
    return case(name, size, seconds, baseline, host, flops=flops, bytes=traffic, precision=precision)


def random_run(seed, count=40, samples=5):
    """Operators and their results. Some are views, some have a stand-in, and some have no candidate."""
    draw, operators, results = random.Random(seed), [], []
    for index in range(count):
        name = f"{('aten', 'cublas')[index % 2]}::op{index}"
        kind = {"is_view": index % 11 == 3, "baseline_is_library": index % 7 != 5}
        operators.append(operator(name, f"family{index % 3}", **kind))
        for sample in range(samples * (draw.random() < 0.9)):
            sizes = ["small", *draw.choices(["medium", "large"], k=draw.randint(1, 4))]
            cases = [random_case(draw, f"{size} {at}", size) for at, size in enumerate(sizes)]
            verdict = draw.choice(["correct", "wrong", "compile_error", "compile_error", "cheated"])
            public = verdict != "compile_error" and draw.random() < 0.6
            results.append(result(name, sample, verdict, cases=cases, public=public))
    return operators, results


def samples_of(entry, results):
    return [each for each in results if each["operator"] == entry["name"]]


def report(*folders):
    return json.loads(tcc("bench", "report", *folders, "--json").stdout)
