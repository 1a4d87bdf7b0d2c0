"""Options, arguments, outputs and exit statuses of the command."""

import re

import numpy as np
import pytest

from harness import EXAMPLES, execute

ADD = EXAMPLES / "add.tk"
RUN_ADD = ["run", ADD, "--grid", "1", "x=ones:fp32:4", "y=ones:fp32:4", "out=zeros:fp32:4"]
HEAD = "import triton\nimport triton.language as tl\n"
PLAIN = """
@triton.jit
def scale(source, target, n, eps, B: tl.constexpr, TWICE: tl.constexpr):
    i = tl.arange(0, B)
    where = target + i
    x = tl.load(source + i, mask=i < n) + eps
    if TWICE:
        x *= 2
    tl.store(where, x, mask=i < n)
"""


@pytest.fixture
def write(tmp_path):
    def write_kernel(text, name="kernel.tk"):
        (tmp_path / name).write_text(HEAD + text)
        return tmp_path / name

    return write_kernel


def parameter_count(ptx):
    return re.search(r"\.entry \w+\((.*?)\)", ptx, re.S)[1].count(".param")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Commands:"),
        (["complie"], "there is no command 'complie'"),
        (["compile"], "a FILE is needed"),
        (["parse"], "a FILE is needed"),
        (["compile", ADD, "--bogus"], "unrecognized option"),
        (["compile", ADD, "--emit", "sass"], "--emit takes ast"),
        (["compile", ADD, "--target", "sm_10"], "the targets are: sm_75"),
        (["compile", ADD, "--kernel", "sub"], "sub"),
        (["compile", ADD, "--num-warps", "3"], "power of two"),
        (["compile", ADD, "--num-warps", "4x"], "whole number"),
        (["compile", ADD, "--dot-precision", "fast"], "fast"),
        (["compile", ADD, "m=i32"], "no parameter 'm'; it has: x, y, out, n, BLOCK"),
        (["compile", ADD, "n"], "PARAM=VALUE"),
        (["compile", ADD, "n=i32", "n=i32"], "'n' is given twice"),
        (["compile", ADD, "x=*fp16"], "annotated as *fp32, but is given *fp16"),
        (["compile", ADD, "x=*fp33"], "needs a type such as"),
        (["compile", ADD, "x=7"], "'x' is a pointer, but is given a number"),
        (["compile", ADD, "BLOCK=large"], "a string needs quotes"),
        (["compile", ADD, "-s", "*fp32,*fp32,*fp32,i32,64,64"], "6 entries"),
        (["compile", ADD, "--num-ctas", "2"], "--num-ctas must be 1"),
        (["compile", ADD, "-o", ""], "name is empty"),
        (["compile", ADD, "--dump-dir", ""], "needs a folder"),
        (["compile", ADD, "--target", "\x1b[2J"], "no target '\\u001b[2J'"),
        (["explain", ADD, "-e", "n=3", "-e", "n=4"], "'n' is given two examples"),
        (["explain", ADD, "-e", f"n={2**63}"], "whole number"),
        (["run", ADD], "--grid is needed"),
        ([*RUN_ADD, "n=4", "--grid", "2x2"], "needs X[,Y[,Z]]"),
        ([*RUN_ADD, "n=4", "--check", "--time"], "give one of them"),
        ([*RUN_ADD, "n=4", "--grid", "1,1,1,1"], "at most three"),
        ([*RUN_ADD, "n=4", "--grid", "1,70000"], "larger than the limit"),
        ([*RUN_ADD, "n=4", "--device", "tpu"], "there is no device 'tpu'"),
        ([*RUN_ADD, "n=4", "--device", "sim:sm_80", "--target", "sm_90"], "does not run on sim:sm_80"),
        ([*RUN_ADD, "n=4", "--device", "sim", "--time"], "--time needs a GPU"),
        ([*RUN_ADD, "n=4", "--device", "cuda", "--check"], "only the simulator"),
        ([*RUN_ADD, "n=4", "--print", "n"], "cannot print 'n'"),
        ([*RUN_ADD, "n=same:z"], "needs an array for 'z' earlier"),
        ([*RUN_ADD, "n=4", "--save", "out"], "PARAM=OUT.npy"),
        ([*RUN_ADD, "n=2.5"], "does not fit its type, i32"),
        ([*RUN_ADD, "n=2147483648"], "does not fit its type, i32"),
        ([*RUN_ADD, "n=zeros:i32:1"], "annotated as i32"),
        ([*RUN_ADD, "n=4", "BLOCK=zeros:i32:1"], "is a tl.constexpr, but is given a buffer"),
        ([*RUN_ADD, "n=zeros:i33:1"], "there is no dtype 'i33'"),
        ([*RUN_ADD, "n=zeros:i32:4x"], "needs a dtype and a shape"),
        (RUN_ADD, "'add' needs a value for: n"),
        (["bench", "peak", "--device", "sim", "--dtype", "fp4"], "the dtypes are: fp64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage(tcc, words, message):
    done = tcc(*words, status=2)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("command", "guesses"),
    [
        (["compile"], "'source=*fp32' n=i32 eps=fp32 B=64 TWICE=False"),
        (["run", "--grid", "1"], "source=zeros:fp32:4096 n=64 eps=1.0 B=64 TWICE=False"),
    ],
    ids=["compile", "run"],
)
def test_missing_parameters_come_with_a_command_to_paste(tcc, write, command, guesses):
    given = "target=*fp32" if command == ["compile"] else "target=zeros:fp32:64"
    messages = tcc(*command, write(PLAIN, "it's odd.tk"), given, status=2).stderr
    assert re.search(r"odd.tk:5:11: error: .*: source, n, eps, B, TWICE\n", messages)
    assert messages.endswith(f" {guesses}\n")
    execute("sh", "-c", messages.splitlines()[-1])


def test_a_signature_is_the_same_as_named_arguments(tcc, write):
    path = write(PLAIN)
    ptx = tcc("compile", path, "--signature", "*fp16:16, *fp32, i32:1, fp32, 256, True").stdout
    named = ["TWICE=True", "B=256", "eps=fp32", "n=i32:1", "target=*fp32", "source=*fp16:16"]
    assert ptx == tcc("compile", path, *named).stdout
    assert parameter_count(ptx) == 3


@pytest.mark.parametrize(
    ("stage", "sign"),
    [
        ("ast", "BLOCK"),
        ("block", "tt.load"),
        ("layout", "func.func"),
        ("llvm", "ptx_kernel"),
        ("ptx", ".target sm_80"),
    ],
)
def test_stages(tcc, stage, sign):
    assert sign in tcc("compile", ADD, "--target", "sm_80", "--emit", stage).stdout


def test_the_last_of_a_repeated_option_counts(tcc):
    def ptx(*values):
        return tcc(
            "compile", EXAMPLES / "softmax.tk", *(f"--enable-fp-fusion={each}" for each in values)
        ).stdout

    assert ptx("false", "true") == ptx() != ptx("true", "false")


def test_dump_dir_holds_every_pass_in_order(tcc, tmp_path):
    ptx = tcc("compile", ADD, "--dump-dir", tmp_path / "new/dumps").stdout
    first, *middle, last = sorted((tmp_path / "new/dumps").iterdir())
    assert first.name == "00-frontend.ir"
    assert {path.suffix for path in middle} == {".ir", ".cu", ".ll"}
    assert last.read_text() == ptx


def test_cubin_without_ptxas_says_what_to_install(tcc, tmp_path):
    done = tcc(
        "compile", ADD, "--emit", "cubin", "-o", tmp_path / "out", env={"TCC_KERNEL_PTXAS": ""}, status=1
    )
    assert "pip install nvidia-cuda-nvcc" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_toolkit_is_found_through_cuda_home(tcc, tmp_path):
    ptxas = tmp_path / "odd [name]/bin/ptxas"
    ptxas.parent.mkdir(parents=True)
    ptxas.touch()
    assert str(ptxas) in tcc("info", env={"CUDA_HOME": ptxas.parents[1]}).stdout


def test_parse_goes_on_after_a_bad_file(tcc, write):
    bad, worse = write("def f(:\n", "bad.py"), write("x = = 1\n", "worse.py")
    done = tcc("parse", bad, ADD, worse, status=1)
    assert done.stdout == f"{ADD}:8: add\n"
    assert re.findall(r"^(\S+):3:\d+: error", done.stderr, re.M) == [str(bad), str(worse)]


def test_imports_are_found_in_include_folders(tcc, write, tmp_path):
    (tmp_path / "library").mkdir()
    write("@triton.jit\ndef seven():\n    return 7\n", "library/numbers7.py")
    path = write("from numbers7 import seven\n@triton.jit\ndef k(out):\n    tl.store(out, seven())\n")
    words = ["run", path, "--grid", 1, "out=zeros:i32:1", "--print", "out"]
    tcc(*words, status=1)
    assert tcc(*words, "-I", tmp_path / "library").stdout == "out = [7]\n"


@pytest.mark.parametrize(
    ("decorator", "annotation", "value", "shown"),
    [
        ("", "", "1", "constexpr"),
        ("(do_not_specialize=['v'])", "", "1", "int32"),
        ("", ": tl.int64", "1", "int64"),
        ("", "", "-2147483648", "int32"),
        ("", "", "2147483648", "int64"),
        ("", "", "18446744073709551615", "uint64"),
        ("", "", "True", "int1"),
        ("", "", "-0.375", "fp32"),
        ("", ": tl.float64", "0.1", "fp64"),
        ("", ": tl.float16", "3", "fp16"),
        ("", ": tl.bfloat16", "-1.5", "bf16"),
        ("", ": tl.uint8", "200", "uint8"),
    ],
)
def test_a_scalar_gets_the_type_that_a_launch_gives_it(
    tcc, write, tmp_path, decorator, annotation, value, shown
):
    path = write(f"""
@triton.jit{decorator}
def k(out, v{annotation}):
    tl.static_assert((str(v.dtype) if isinstance(v, tl.tensor) else "constexpr") == "{shown}")
    tl.store(out, v)
""")
    tcc("run", path, "--grid", 1, "out=zeros:fp64:1", f"v={value}", "--save", f"out={tmp_path}/out.npy")
    assert np.load(tmp_path / "out.npy")[0] == float(value == "True" or value)


def test_tuples_none_strings_and_dtypes(tcc, write):
    path = write("""
@triton.jit
def k(out, shape, bias, MODE: tl.constexpr, T: tl.constexpr):
    tl.static_assert(bias is None and MODE == "a.npy")
    tl.store(out, (shape[0] * 100 + shape[1] * 10 + shape[2]).to(T))
""")
    words = ["out=zeros:i32:1", "shape=(3, 1, 4)", "bias=None", "MODE='a.npy'", "T=tl.uint8"]
    assert tcc("run", path, "--grid", 1, *words, "--print", "out").stdout == f"out = [{314 % 256}]\n"


def test_an_empty_grid_launches_nothing(tcc):
    assert tcc(*RUN_ADD, "n=4", "--grid", "0", "--print", "out").stdout == "out = [0, 0, 0, 0]\n"
