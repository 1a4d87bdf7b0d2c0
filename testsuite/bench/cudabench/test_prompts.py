"""`bench generate` on the data set's tasks."""

import json


def generation(suite, sample=0):
    return json.loads((suite.folder / f"run/generations/cudabench__0_Square.{sample}.json").read_text())


def generate(suite, *words, **options):
    return suite.run("--op", "0_*", *words, command="generate", **options)


def test_rounds_of_cuda_with_feedback(suite):
    (suite.folder / "0").write_text(f"```cpp\n{suite.program('misspelt();')}```")
    reply = (
        f"A sketch:\n```cpp\nint i;\n```\nIn full:\n```cuda\n{suite.program()}```\n```sh\nnvcc kernel.cu\n```"
    )
    (suite.folder / "1").write_text(reply)
    options = ("--command", "cat $TCC_KERNEL_SAMPLE", "--rounds", "3", "--feedback", "--level", "2")
    table = generate(suite, "--language", "cuda", *options, *suite.TIMED).stdout
    prompt = generation(suite, 1)["prompt"]
    assert "in CUDA C++" in prompt and "The output is x * x." in prompt and "thousand" not in prompt
    assert "output y: float32, shape (10, 100)" in prompt and "was not declared" in prompt
    assert (suite.folder / "run/candidates/round_1/cudabench__0_Square.cu").read_text() == suite.program()
    assert [suite.results()[0, i]["verdict"] for i in (0, 1)] == ["compile_error", "correct"]
    assert "\nlevel   2 " in table


def test_a_triton_prompt(suite):
    generate(suite, "--command", "true", "--device", "sim")
    prompt = generation(suite)["prompt"]
    assert (
        "a thousand floats ≥ 0" in prompt and "solve(Tensor x, Tensor! y)" in prompt and "y_ref" not in prompt
    )


def test_an_agent_writes_cuda(suite):
    (suite.folder / "answer").write_text(suite.program())
    agent = f"cp '{suite.folder}/answer' kernel.cu && ./verify"
    generate(suite, "--language", "cuda", "--agent", agent, "--no-timing", "--level", "3", *suite.TIMED)
    assert "\n\nSquare\n\n- input" in generation(suite)["prompt"]
    assert '"passed": true' in generation(suite)["reply"]
    assert suite.results()[0, 0]["verdict"] == "correct"
