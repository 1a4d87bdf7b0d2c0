"""The page of `explain -o`, in a browser."""

import re

import numpy as np
import pytest

from harness import EXAMPLES

SOFTMAX, MATMUL = EXAMPLES / "softmax.tk", EXAMPLES / "matmul.tk"
PLAIN = {"TCC_KERNEL_PTXAS": "", "TCC_KERNEL_CHECK_FACTS": None}


@pytest.fixture
def explained(tcc, open_page, tmp_path):
    def open_explanation(*words, **options):
        tcc("explain", *words, "-o", tmp_path / "page.html", env=PLAIN)
        return open_page(tmp_path / "page.html", **options)

    return open_explanation


def source_line(page, number):
    return page.locator(f'.line[data-number="{number}"]')


def lines_in(page, pane, kind="line"):
    return page.get_by_role("listbox", name=pane).locator(f".{kind}").all_text_contents()


def is_in_view(line):
    return line.evaluate(
        "line => { let [box, pane] = [line, line.closest('.pane')].map(node => node.getBoundingClientRect());"
        "return box.top >= pane.top && box.bottom <= pane.bottom; }"
    )


@pytest.mark.parametrize(
    ("target", "pane", "instruction"), [("sm_90", "PTX", "wgmma.mma_async"), ("gfx942", "AMDGPU", "v_mfma")]
)
def test_pointing_lights_up_counterparts(explained, target, pane, instruction):
    page = explained(MATMUL, "--target", target)
    source_line(page, 35).hover(position={"x": 60, "y": 8})
    for title, text in [
        ("Block IR", "tt.dot"),
        ("Layout IR", "tt.mma"),
        ("SIMT", "total"),
        (pane, instruction),
    ]:
        assert any(text in line for line in lines_in(page, title, "pointed"))
    first = page.get_by_role("listbox", name=pane).locator(".line", has_text=instruction).first
    assert is_in_view(first)

    page.mouse.move(5, 5)
    assert page.locator(".pointed").count() == 0
    first.click(position={"x": 60, "y": 8})
    assert [line.strip() for line in lines_in(page, "Source", "chosen")] == [
        "total = tl.dot(left, right, total)"
    ]


@pytest.mark.parametrize(("target", "pane"), [("sm_90", "PTX"), ("gfx942", "AMDGPU")])
@pytest.mark.parametrize("path", [SOFTMAX, MATMUL], ids=lambda path: path.stem)
def test_every_line_shows_its_cards_beside_the_real_code(tcc, explained, path, target, pane):
    page = explained(path, "--target", target)
    titles = set(page.locator(".entry > :nth-child(2)").all_text_contents())
    shown = ""
    for _ in range(page.locator(".line.noted").count()):
        page.keyboard.press("n")
        shown += page.inner_text("#cards")
    assert titles and all(title in shown for title in titles)
    assert not re.search(r"undefined|NaN|null|\[object", shown)

    def instructions(lines):
        return [
            line.split()
            for line in lines
            if re.match(r"\s+[a-z@{]\S* ", line.replace("\t", " ")) and ":" not in line
        ]

    assembly = tcc("compile", path, "--target", target, "--guard", env=PLAIN).stdout
    assert instructions(lines_in(page, pane)) == instructions(assembly.splitlines())


def test_the_keyboard_alone_will_do(explained):
    page = explained(SOFTMAX, "--target=sm_90")
    page.keyboard.press("n")
    assert page.inner_text("#heading").startswith("Line 17")
    page.keyboard.press("ArrowDown")
    assert "Reduction of 1,024 elements" in page.inner_text("#cards")
    page.keyboard.press("ArrowRight")
    assert page.locator(":focus").get_attribute("aria-label") == "Block IR"
    assert "tt.reduce" in page.inner_text(".caret")
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator(".grids:focus").count():
            break
    for key in ["ArrowRight"] * 5 + ["ArrowDown"] * 4:
        page.keyboard.press(key)
    assert page.locator(".readout").first.inner_text() == "[133] is in warp 1, lane 1, register 1"
    page.keyboard.press("Escape")
    assert page.inner_text("#heading") == "All findings"


@pytest.mark.parametrize("shape", [(64, 32), (48, 20), (4, 8)])
def test_the_picture_names_the_thread_that_holds_an_element(tcc, explained, kernel_file, tmp_path, shape):
    rows, columns = shape
    path = kernel_file(
        "out",
        f"i = tl.arange(0, {rows})[:, None] * {columns} + tl.arange(0, {columns})[None, :]",
        "thread = tl.inline_asm_elementwise('mov.u32 $0, %tid.x;', '=r,r', [i], tl.int32, True, 1)",
        "tl.store(out + i, thread)",
    )
    tcc(
        "run",
        path,
        "--device=sim:sm_90",
        "--grid=1",
        f"out=zeros:i32:{rows}x{columns}",
        "--save",
        f"out={tmp_path}/out.npy",
    )
    threads = np.load(tmp_path / "out.npy")
    page = explained(path, "--target=sm_90", "out=*i32:16")
    source_line(page, 5).click(position={"x": 60, "y": 8})
    canvas = page.locator("canvas").first
    cell = canvas.bounding_box()["width"] / columns
    for row, column in [(0, 0), (1, 5), (rows // 2, 6), (rows - 1, columns - 1)]:
        canvas.hover(position={"x": (column + 0.5) * cell, "y": (row + 0.5) * cell})
        warp, lane = divmod(threads[row, column], 32)
        assert (
            page.locator(".readout")
            .first.inner_text()
            .startswith(f"[{row}, {column}] is in warp {warp}, lane {lane},")
        )


def test_requests_are_drawn(explained, kernel_file):
    path = kernel_file(
        "x",
        "i = tl.arange(0, 128)",
        "v = tl.load(x + 1 + i)",
        "tl.store(x + i, tl.gather(v, i * 4 % 128, 0))",
    )
    page = explained(path, "--target=sm_90", "x=*fp32:16")
    page.keyboard.press("n")
    assert page.locator(".sector").count() == 5 and "1.25x ideal" in page.inner_text("#cards")
    page.keyboard.press("n")
    assert page.get_by_role("img", name="4 wavefronts").locator(".filled").count() == 32


def test_light_and_dark(explained):
    def brightness(page):
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    light, dark = (explained(SOFTMAX, color_scheme=scheme) for scheme in ("light", "dark"))
    assert brightness(light) > 200 and brightness(dark) < 50
    dark.click("#theme")
    assert brightness(dark) > 200


def test_a_narrow_window_needs_no_sideways_scrolling(explained):
    page = explained(MATMUL, "--target=sm_90", viewport={"width": 420, "height": 800})
    for _ in range(5):
        page.keyboard.press("n")
        assert page.evaluate(
            "[document.documentElement, cards].every(box => box.scrollWidth <= box.clientWidth)"
        )


@pytest.mark.parametrize(("target", "pane"), [("sm_90", "PTX"), ("gfx942", "AMDGPU")])
def test_source_text_stays_text(explained, kernel_file, target, pane):
    comment = "# </script><script>alert(1)</script><!-- <img src=x onerror=alert(2)> &amp; `é` \\u003c"
    path = kernel_file("x", f"tl.store(x + tl.arange(0, 4), 1.0)  {comment}", name='<b>"é\\ &.tk')
    page = explained(path, "--target", target, "x=*fp32")
    page.keyboard.press("n")
    assert source_line(page, 4).text_content().endswith(comment)
    assert page.text_content("#heading").endswith(comment)
    assert page.locator("img").count() == 0 and lines_in(page, pane, "chosen")


def test_a_helper_in_another_file(explained, tmp_path):
    header = "import triton, triton.language as tl\n"
    (tmp_path / "helpers.py").write_text(
        f"{header}@triton.jit\ndef put(x):\n    tl.store(x + tl.arange(0, 4), 1.0)\n"
    )
    (tmp_path / "main.tk").write_text(
        f"{header}from helpers import put\n@triton.jit\ndef k(x):\n    put(x)\n"
    )
    page = explained(tmp_path / "main.tk", "--target=sm_90", "x=*fp32")
    page.locator(".entry").first.click()
    assert "tl.store" in page.inner_text("#heading")
    assert any("st.global" in line for line in lines_in(page, "PTX", "chosen"))
