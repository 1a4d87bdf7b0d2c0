"""What libraries lean on: compiled kernels, `compile`, subclassing, and `testing`."""

import inspect
import re
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

import tcc_kernel as triton
import tcc_kernel.language as tl
from tcc_kernel.backends.compiler import GPUTarget
from tcc_kernel.compiler import ASTSource, CompiledKernel

STEP = tl.constexpr(1)


@triton.jit
def stepped(i):
    return i * STEP


@triton.jit(do_not_specialize=["base"])
def count(out, n, base=0, BLOCK: tl.constexpr = 32):
    """Counts."""
    i = tl.arange(0, BLOCK)
    tl.store(out + i, base * 65536 + stepped(i), mask=i < n)


def test_what_a_jit_function_tells():
    assert (count.__name__, count.__module__, count.__doc__) == ("count", __name__, "Counts.")
    assert count.arg_names == list(count.signature.parameters) == ["out", "n", "base", "BLOCK"]
    assert [(p.num, p.is_constexpr, p.do_not_specialize, p.has_default) for p in count.params] == [
        *((0, False, False, False), (1, False, False, False)),
        *((2, False, True, True), (3, True, False, True)),
    ]
    assert count.src.startswith("def count(") and count.__globals__ is globals()
    assert isinstance(count, triton.KernelInterface)
    assert "cache_results" in inspect.signature(triton.autotune).parameters


def test_the_cache_key_covers_callees_and_constants(monkeypatch):
    assert triton.jit(count.fn).cache_key == count.cache_key
    monkeypatch.setitem(globals(), "STEP", tl.constexpr(2))
    assert triton.jit(count.fn).cache_key != count.cache_key


def test_new_text_replaces_the_kernels():
    kernel, out = triton.jit(count.fn), np.zeros(2, np.int32)
    kernel[(1,)](out, 2)
    kernel._unsafe_update_src(kernel.src.replace("stepped(i)", "7"))
    kernel[(1,)](out, 2)
    assert list(out) == [7, 7]


def test_a_compiled_kernel_shows_its_stages():
    kernel = count.warmup(torch.int32, 16, num_warps=2, grid=(1,))
    assert isinstance(kernel, CompiledKernel)
    assert list(kernel.asm) == ["ttir", "ttgir", "llir", "ptx", "cubin"]
    assert "tt.store" in kernel.asm["ttir"] and "define" in kernel.asm["llir"]
    assert ".entry count(" in kernel.asm["ptx"] and kernel.asm["cubin"].startswith(b"\x7fELF")
    facts = kernel.metadata
    assert (facts.name, facts.num_warps, facts.shared, facts.target.arch) == ("count", 2, 0, 90)
    assert kernel.hash != count.warmup(torch.int32, 16, BLOCK=64).hash


def test_a_compiled_kernel_takes_arguments_that_are_less_aligned():
    out = np.zeros(40, np.int32)
    kernel = count[(1,)](out, 8)
    kernel[(1, 1, 1)](out[1:], 11, 0, 32)
    assert list(out[:13]) == [0, *range(11), 0]
    kernel[(1, 1, 1)](out, 3, 2)
    assert list(out[:4]) == [131072, 131073, 131074, 2]
    with pytest.raises(TypeError, match="takes 4 arguments, and is given 2"):
        kernel[(1, 1, 1)](out, 8)


def test_compile_keeps_the_declared_types():
    signature = {"out": "*i64", "n": "i32", "base": "i64", "BLOCK": "constexpr"}
    kernel = triton.compile(ASTSource(count, signature, {"BLOCK": 4}, {(1,): [["tt.divisibility", 2]]}))
    out = np.zeros(4, np.int64)
    kernel[(1, 1, 1)](out, 2, 65536, 4)
    assert list(out) == [2**32, 2**32 + 1, 0, 0]
    with pytest.raises(ValueError, match="a 'n' that is a multiple of 2"):
        kernel[(1, 1, 1)](out, 3, 0, 4)
    with pytest.raises(TypeError, match=r"'out' was compiled as \*i64"):
        kernel[(1, 1, 1)](out.astype(np.int32), 2, 0, 4)


@pytest.mark.parametrize(
    "target, stage, words",
    [
        (GPUTarget("cuda", 80, 32), "ptx", ".target sm_80"),
        (GPUTarget("hip", "gfx942", 64), "amdgcn", "gfx942"),
    ],
)
def test_compile_for_another_target(target, stage, words):
    @triton.constexpr_function
    def architecture():
        return tl.target_info.current_target().arch

    @triton.jit
    def kernel(ARCH: tl.constexpr):
        tl.static_assert(architecture() == ARCH)

    assert words in triton.compile(ASTSource(kernel, {}, {"ARCH": target.arch}), target).asm[stage]


def test_every_launch_goes_through_run(monkeypatch):
    seen, out = [], np.zeros(2, np.int32)

    class Wrapper(triton.KernelInterface):
        def run(self, *args, **kwargs):
            seen.append(kwargs)
            return count.run(*args, **kwargs)

    class Subclass(triton.JITFunction):
        def run(self, *args, **kwargs):
            seen.append(kwargs)
            return super().run(*args, **kwargs)

    hooked = triton.jit(count.fn)
    hooked.add_pre_run_hook(lambda *args, **kwargs: seen.append(kwargs))
    for base, kernel in enumerate((Wrapper(), Subclass(count.fn), hooked), 2):
        kernel[(1,)](out, 2, base=base)
        assert out[0] == base * 65536
    controls = {"grid": (1,), "warmup": False}
    assert seen == [controls | {"base": 2}, controls | {"base": 3}, {"base": 4}]
    monkeypatch.setattr(triton.JITFunction, "run", lambda self, *args, **kwargs: "patched")
    assert count[(1,)]() == "patched"


def test_launch_hooks(monkeypatch):
    seen, out, knobs = [], np.zeros(2, np.int32), triton.knobs.runtime
    kernel = triton.jit(count.fn, launch_metadata=lambda grid, _, given: {"work": (grid, given["BLOCK"])})
    declared = triton.compile(ASTSource(kernel, {"out": "*i32", "n": "i32", "base": "i32"}, {"BLOCK": 2}))

    def enter(facts):
        seen.append((facts.get()["name"], facts.get()["work"], out[1]))

    knobs.launch_enter_hook.add(enter)
    with monkeypatch.context() as patch:
        patch.setattr(knobs, "launch_exit_hook", lambda facts: seen.append(out[1]))
        kernel.warmup(out, 2)
        kernel[(3,)](out, 2)
    declared[(1, 1, 1)](out, 2, 0)
    knobs.launch_enter_hook.remove(enter)
    kernel[(1,)](out, 2)
    assert seen == [("count", ((3,), 32), 0), 1, ("count", ((1, 1, 1), 2), 1)]


def test_a_knob_that_is_missing_says_so():
    assert not hasattr(triton.knobs.runtime, "jit_cache_hook")
    with pytest.warns(triton.errors.KernelWarning, match="no knob 'jit_cache_hook'"):
        triton.knobs.runtime.jit_cache_hook = print
    del triton.knobs.runtime.jit_cache_hook


def test_repr_names_the_kernel():
    def name(given):
        return "_".join(["count", *given.signature.values(), *map(str, given.constants.values())])

    kernel = triton.jit(count.fn, repr=name).warmup(torch.int32, 2**40, 1, BLOCK=8)
    assert kernel.name == kernel.metadata.name == "count_*i32_i64_constexpr_constexpr_1_8"
    assert re.search(r"\.entry count_\w+_i64_constexpr_constexpr_1_8\(", kernel.asm["ptx"])


def test_arch_chooses_older_code():
    out = np.zeros(2, np.int32)
    kernel = count[(1,)](out, 2, arch="sm80")
    assert ".target sm_80" in kernel.asm["ptx"] and list(out) == [0, 1]


@pytest.mark.parametrize(
    "flushes, expected", [(True, [0, 0, np.inf]), (False, [2.0**-130, 2.0**-65, 2.0**65])]
)
def test_subnormals_can_be_kept(flushes, expected):
    @triton.jit
    def tiny(x):
        tl.store(x, tl.exp2(tl.load(x)))
        tl.store(x + 1, tl.sqrt(tl.load(x + 1)))
        tl.store(x + 2, tl.rsqrt(tl.load(x + 2)))

    x = np.array([-130, 2.0**-130, 2.0**-130], np.float32)
    assert tiny[(1,)](x, enable_reflect_ftz=flushes).asm["cubin"]
    assert list(x) == expected


def test_the_driver_stands_for_the_simulator():
    active = triton.runtime.driver.active
    assert active.get_current_target() == GPUTarget("cuda", 90, 32)
    assert active.get_active_torch_device() == torch.device("cpu")
    assert active.utils.get_device_properties(None)["max_shared_mem"] == 227 * 1024


@pytest.mark.slow
@pytest.mark.parametrize("hip", [None, "7.0"])
def test_pytorch_finds_the_backend_that_it_needs(python, hip):
    code = f"""import torch, torch._dynamo.device_interface as interfaces
torch.version.hip = {hip!r}
interfaces.CudaInterface.is_triton_capable = lambda device: True
interfaces.CudaInterface.raise_if_triton_unavailable()"""
    python("-c", f"import tcc_kernel; tcc_kernel.install(); {code}")


def test_files_in_the_cache():
    manager = triton.runtime.cache.get_cache_manager("a-key")
    assert manager.get_file("note") is None
    with open(manager.put("text", "note", binary=False)) as file:
        assert (file.name, file.read()) == (manager.get_file("note"), "text")


def test_do_bench_summaries(monkeypatch):
    monkeypatch.setattr(triton.testing, "_host_times", lambda *_: [4.0, 1.0, 2.0, 9.0, 3.0])
    assert triton.testing.do_bench(list) == 3.8
    assert triton.testing.do_bench(list, return_mode="min") == 1
    assert triton.testing.do_bench(list, quantiles=[0.5, 0.125, 1]) == [3, 1.5, 9]
    assert triton.testing.do_bench(list, quantiles=[0.5]) == 3


def test_a_graph_is_captured_on_a_stream_of_the_current_gpu(monkeypatch):
    monkeypatch.setattr(torch, "cuda", cuda := MagicMock())
    cuda.Event().elapsed_time.return_value = 10.0
    assert triton.testing.do_bench_cudagraph(list, rep=20) == 5
    cuda.graph.assert_called_once_with(cuda.CUDAGraph(), stream=cuda.Stream())


def test_do_bench_clears_gradients():
    x = torch.ones(1, requires_grad=True)
    times = triton.testing.do_bench(lambda: (3 * x).backward(), rep=2, grad_to_none=[x], return_mode="all")
    assert x.grad == 3 and min(times) > 0


@pytest.mark.filterwarnings("ignore:there is no plot")
def test_perf_report(tmp_path, capsys):
    sweep = triton.testing.Benchmark(
        ["M", "N"], [2, (3, 4)], "way", [1, 10], ["One", "Ten"], "sizes", {"by": 0.5}
    )

    @triton.testing.perf_report(sweep)
    def measure(M, N, way, by):
        return M * N * way * by, 0, 0

    measure.run(print_data=True, save_path=tmp_path / "out", save_precision=1)
    assert capsys.readouterr().out.splitlines() == [
        "sizes:",
        "M  N       One        Ten",
        "2  2  2.000000  20.000000",
        "3  4  6.000000  60.000000",
    ]
    assert (tmp_path / "out/sizes.csv").read_text() == "M,N,One,Ten\n2,2,2.0,20.0\n3,4,6.0,60.0\n"


def test_assert_close():
    triton.testing.assert_close(torch.ones(2, dtype=torch.bfloat16), np.array([1.0, 1.005]))
    with pytest.raises(AssertionError):
        triton.testing.assert_close(torch.ones(2), torch.zeros(2))
    with pytest.raises(AssertionError):
        triton.testing.assert_close(z := torch.tensor([1 + 1j]), z.conj())
