"""Long, deep and wide kernels compile on a small stack, or meet a stated limit."""

import resource
from textwrap import indent

import pytest

from harness import SANITIZED

# The library allows four times the room for each level under AddressSanitizer, whose frames are larger.
STACK = 4 << 20 if SANITIZED else 1 << 20
COMMANDS = [["compile", f"--emit={stage}"] for stage in ("layout", "simt", "llvm", "ptx")] + [["explain"]]


@pytest.fixture
def run(tcc, tmp_path):
    def run_on(body, command, *words, status=0, stack=STACK):
        def limit_stack():
            resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))

        source = tmp_path / "kernel.tk"
        source.write_text(
            "import triton\nimport triton.language as tl\n@triton.jit\n"
            f"def kernel(p: tl.pointer_type(tl.int32), n: tl.int32):\n{indent(body, ' ')}\n"
        )
        env = {"TCC_KERNEL_PTXAS": "", "TCC_KERNEL_VERIFY": None}
        return tcc(*command, source, "--target=sm_90", *words, status=status, preexec_fn=limit_stack, env=env)

    return run_on


def repeated(count, start, step, end):
    return f"{start}\nfor j in tl.static_range({count}):\n {step}\n{end}"


WIDE = "i = tl.arange(0, 2**19)\nx = tl.load(p + i)"
SQUARE = (
    "i = tl.arange(0, 128)\nq = p.to(tl.pointer_type(tl.float16)) + i[:, None] * 128 + i\n"
    "c = tl.zeros((128, 128), tl.float32)"
)
TOO_LARGE = {
    "operations": (
        repeated(10000, "s = n", "s = s * s + n", "tl.store(p, s)"),
        "operations once it is simplified and weighted, and the limit is 15000; use `range`",
    ),
    "elements": (
        "i = tl.arange(0, 2**20)\ntl.store(p + i, i)",
        "hold 8192 elements of this block, and the limit is 4096; use more warps",
    ),
    "arithmetic": (repeated(40, WIDE, "x = x * x + n", "tl.store(p + i, x)"), "the limit is 250000; use"),
    "stores": (repeated(40, WIDE, "tl.store(p + i, x)", ""), "at least 1343488 instructions"),
    "products": (
        repeated(700, f"{SQUARE}\na = tl.load(q)", "c = tl.dot(a, a, c)", "tl.store(q, c)"),
        "at least 268800 instructions",
    ),
    "prints": (repeated(40, WIDE, "tl.device_print('x', x)", ""), "the limit is 250000; use"),
    "printed values": (f"{WIDE}\ntl.device_print('x'{', x' * 40})", "the limit is 250000; use"),
}
# Each has under 6,000 operations.
HEAVY = {
    "accesses": repeated(1800, "i = tl.arange(0, 2)", "tl.store(p + j + i, i)", ""),
    "carried values": repeated(1800, "s = n", "for k in range(n):\n  s *= k", "tl.store(p, s)"),
    "large blocks": repeated(1000, WIDE, "x = x * x + n", "tl.store(p + i, x)"),
    "nesting": "".join(f"{' ' * depth}if n > {depth}:\n" for depth in range(64))
    + indent(repeated(2000, "s = n", "s = s * s + n", "tl.store(p, s)"), " " * 64),
}


@pytest.mark.parametrize("name", HEAVY)
def test_operations_count_by_what_they_cost_to_plan(run, name):
    assert "once it is simplified and weighted" in run(HEAVY[name], COMMANDS[0], status=1).stderr


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[-1])
@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_refusal_names_the_limit_and_a_remedy(run, name, command):
    body, message = TOO_LARGE[name]
    assert message in run(body, command, status=1).stderr.splitlines()[0]


def test_more_warps_are_a_remedy(run):
    assert "tt.store" in run(TOO_LARGE["elements"][0], COMMANDS[0], "--num-warps=8").stdout


@pytest.mark.parametrize(("length", "stages"), [(0, 3), (7000, 1)])
def test_a_long_kernel_gives_up_its_stages_at_once(run, length, stages):
    product = (
        f"{SQUARE}\n"
        "for k in tl.range(n, num_stages=9):\n c = tl.dot(tl.load(q + k * 128), tl.load(q - k * 128), c)\n"
        "tl.store(q, c)\ns = n"
    )
    done = run(repeated(length, product, "s = s * s + n", "tl.store(p, s)"), COMMANDS[0])
    assert f"; using {stages}\n" in done.stderr


def test_deeply_nested_loops(run):
    levels = (
        indent(f"for k{depth} in range(n):\n s += tl.load(p + s)\n", " " * depth) for depth in range(60)
    )
    listing = run(f"s = n\n{''.join(levels)}tl.store(p, s)", COMMANDS[0]).stdout
    assert listing.count("tt.load") == 60


@pytest.mark.slow
def test_a_chain_that_llvm_recurses_along(run):
    chain = repeated(4900, "s = k", "s += n ^ j", "tl.store(p + s + tl.arange(0, 128), 1)")
    assert "st.global" in run("for k in range(n):\n" + indent(chain, " "), ["compile"]).stdout


def test_an_address_that_the_analyses_recurse_along(run):
    chain = repeated(100, "s = p + k", "s += n", "tl.store(s + tl.arange(0, 1024), 1)")
    body = "for k in range(n):\n" + indent(chain, " ")
    assert "st.global" in run(body, ["compile", "--guard"], stack=128 << 10).stdout


def test_explain_traces_a_long_address(run):
    body = repeated(4000, "s = n", "s = tl.multiple_of(s, 2) + n", "tl.store(p + s + tl.arange(0, 1024), 1)")
    assert "declare `p=*i32:16" in " ".join(run(body, ["explain"]).stdout.split())


@pytest.mark.slow
def test_explain_stops_following_before_memory_runs_out(run):
    body = repeated(34, "i = tl.arange(0, 2**20)", "i ^= j + 1", "tl.store(p, tl.sum(i))")
    assert '"is_complete":false' in run(body, ["explain"], "--json", "--num-warps=32").stdout.replace(" ", "")
