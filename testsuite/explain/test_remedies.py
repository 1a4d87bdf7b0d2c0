"""Why an access is narrow; and each remedy, followed as a user would, gives the width that it promised."""

import re

import pytest

ALIGNED = ["x=*fp32:16", "out=*fp32:16"]
OFFSETS = "i = tl.arange(0, 1024)"


def access(facts, line, kind="load"):
    """The version that is meant to run."""
    found = [each for each in facts["findings"] if (each["type"], each["line"]) == ("global", line)]
    return next(each for each in found if each["kind"] == kind and each["version"] != "edge")


def quoted(finding):
    return re.findall(r"`(.*?)`", finding["remedy"])


def promised_bytes(finding):
    match = re.search(r"then (\d+) bytes wide", finding["remedy"])
    return int(match[1]) if match else finding["bytes"]


def followed(finding, arguments):
    """The command line, with the remedy's words in place of those for the same parameters."""
    words = [word for text in quoted(finding) if not text.startswith("tl.") for word in text.split()]
    replaced = {word.split("=")[0] for word in words}
    return [word for word in arguments if word.split("=")[0] not in replaced] + words


# What is loaded, the arguments, the reason, and the remedy's words.
ON_THE_COMMAND_LINE = {
    "unknown alignment": ("x + i, mask=i < n", ["x=*fp32", "n=i32"], "one test", "x=*fp32:16 n=i32:16"),
    "poor alignment": ("x + i", ["x=*fp32:4", "n=i32"], "multiple of 8 bytes", "x=*fp32:16"),
    "odd shift": ("x + n + i", ["x=*fp32:16", "--example=n=3"], "multiple of 8 bytes", "n=i32:16"),
    "stride": ("x + i * n", ["x=*fp32:16", "n=i32"], "No axis is known", "n=i32:1"),
    "many warps": (
        "x + i",
        ["x=*fp32:16", "n=i32", "--num-warps=16"],
        "only 2 for each",
        "--num-warps 8",
    ),
}


@pytest.mark.parametrize("target", ["sm_90", "gfx1100"])
@pytest.mark.parametrize("name", ON_THE_COMMAND_LINE)
def test_a_remedy_for_the_command_line(tcc, explain, kernel_file, name, target):
    loaded, arguments, reason, remedy = ON_THE_COMMAND_LINE[name]
    path = kernel_file("x, out, n", OFFSETS, f"v = tl.load({loaded})", "tl.store(out + i, v)")
    words = [path, "--target", target, "out=*fp32:16"]
    before = access(explain(*words, *arguments), 5)
    assert reason in before["reason"]
    assert quoted(before) == [remedy]

    cured = followed(before, [word for word in arguments if not word.startswith("--")])
    after = access(explain(*words, *cured), 5)
    assert (after["bytes"], after["version"], after["remedy"]) == (promised_bytes(before), None, None)
    loads = re.findall(r"(?:ld\.global|buffer_load)\S*", tcc("compile", *words, *cured, "--guard").stdout)
    assert set(loads) in ({"ld.global.v4.b32"}, {"buffer_load_b128"})


def test_a_larger_block_does_as_well_as_fewer_warps(explain, kernel_file):
    path = kernel_file("x, out, N: tl.constexpr", "i = tl.arange(0, N)", "tl.store(out + i, tl.load(x + i))")
    before = access(explain(path, *ALIGNED, "N=128"), 5)
    factor = int(re.search(r"a block (\d+) times as large", before["remedy"])[1])
    assert access(explain(path, *ALIGNED, f"N={128 * factor}"), 5)["bytes"] == promised_bytes(before) == 16


def test_only_the_stride_that_matters_is_named(explain, kernel_file):
    lines = [
        "r, c = tl.arange(0, 32)[:, None], tl.arange(0, 32)[None, :]",
        "v = tl.load(x + r * down + c * across)",
    ]
    path = kernel_file("x, out, down, across, unused", *lines, "tl.store(out + r * 32 + c, v)")
    arguments = [*ALIGNED, "down=i32", "across=i32", "unused=i32"]
    before = access(explain(path, *arguments), 5)
    assert quoted(before) == ["down=i32:16 across=i32:1"]
    assert access(explain(path, *followed(before, arguments)), 5)["bytes"] == 16


@pytest.mark.parametrize(
    ("offsets", "pointers", "mask", "reason"),
    [
        (OFFSETS, "x + tl.load(table + i)", "None", "loaded data"),
        (OFFSETS, "x + i", "tl.load(table + i) > 0", "The mask may change"),
        (
            "i = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]",
            "x + tl.load(table + i)",
            "tl.load(table + 1024 + i) > 0",
            "loaded data",
        ),
    ],
)
def test_a_promise_in_the_source(explain, kernel_file, offsets, pointers, mask, reason):
    def load_with(pointers_as, mask_as):
        lines = [
            offsets,
            f"pointers, mask = {pointers}, {mask}",
            f"v = tl.load({pointers_as}, mask={mask_as})",
        ]
        path = kernel_file("x, out, table", *lines, "tl.store(out + i, v)")
        return access(explain(path, *ALIGNED, "table=*i32:16"), 6)

    before = load_with("pointers", "mask")
    assert reason in before["reason"] and before["bytes"] == 4 and before["depends_on_data"]
    rewritten = [
        next((text for text in quoted(before) if name in text), name) for name in ("pointers", "mask")
    ]
    assert load_with(*rewritten)["bytes"] == promised_bytes(before) == 16


@pytest.mark.parametrize(
    ("kind", "before", "remedy", "after"),
    [
        (
            "load",
            "tl.store(out + i, tl.load(x + 2 * i))",
            "tl.split(tl.reshape(both",
            "tl.store(out + i, tl.split(tl.reshape(tl.load(x + tl.arange(0, 2048)), (1024, 2)))[0])",
        ),
        (
            "store",
            "tl.store(out + 2 * i, tl.load(x + i))",
            "tl.interleave",
            "tl.store(out + tl.arange(0, 2048), tl.interleave(tl.load(x + i), tl.load(x + 1024 + i)))",
        ),
        (
            "load",
            "j = tl.arange(0, 781); tl.store(out + j, tl.load(x + j))",
            "Round the extent up to 784",
            "j = tl.arange(0, 784); tl.store(out + j, tl.load(x + j, mask=j < 781), mask=j < 781)",
        ),
    ],
)
def test_a_rewrite(explain, kernel_file, kind, before, remedy, after):
    narrow = access(explain(kernel_file("x, out", OFFSETS, before), *ALIGNED), 5, kind)
    assert narrow["bytes"] == 4 and remedy in narrow["remedy"]
    assert access(explain(kernel_file("x, out", OFFSETS, after), *ALIGNED), 5, kind)["bytes"] == 16


@pytest.mark.parametrize(
    ("statement", "kind", "reason"),
    [
        ("tl.store(out + i, tl.load(x + 3 * i))", "load", "12 bytes apart"),
        ("tl.store(out + i, tl.load(x + 1 + i))", "load", "not known to start at a multiple of 8"),
        ("tl.store(out + i, tl.load(x + i // 2 * 8 + i % 2))", "load", "runs of 2"),
        ("tl.store(out + i, 1.0, mask=tl.load(x + i) > 0)", "store", "The mask may change"),
        ("tl.atomic_max(out.to(tl.pointer_type(tl.int32)) + i, i)", "atomic", "no wider instruction"),
    ],
)
def test_no_remedy_is_made_up(explain, kernel_file, statement, kind, reason):
    finding = access(explain(kernel_file("x, out", OFFSETS, statement), *ALIGNED), 5, kind)
    assert reason in finding["reason"] and finding["bytes"] < 16
    assert finding["remedy"] is None
