"""The table, the CSV and the page. A candidate's text must stay text in each."""

import csv
import io
import unicodedata

import pytest
from pytest import approx

from harness import tcc
from stored import case, operator, random_run, report, result, write_run

MARKUP = "</pre></title></script><img src=x onerror=alert(1)>'\"&amp;<!--"
CONTROLS = "\x1b]0;title\x07\x1b[2J\x9b31m\x7f\u202e"
SPELLED = r"\u001b]0;title\u0007\u001b[2J\u009b31m\u007f\u202e"


def write_unruly_run(folder, text):
    """With the text in every field that holds any."""
    cases = [case(text, flops=1e9) | {"detail": text}]
    fields = {"source": text, "candidate": text, "notes": [text], "cases": cases}
    results = [result(text, **fields), result("a::y", 0, text, **fields | {"message": text, "case": text})]
    results.append(result(text, 1, **fields))
    operators = [operator(text, text), operator("a::y", baseline=text, baseline_is_library=False)]
    settings = dict.fromkeys(
        ("label", "device_model", "compiler", "device", "suite", "started", "tool"), text
    )
    generator = {"track": text, "name": text}
    return write_run(folder, operators, results, **settings, generator=generator, versions={text: text})


def read_csv(*folders):
    text = tcc("bench", "report", *folders, "--csv", "-", text=False, errors=None).stdout.decode()
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("options", [[], ["--json"], ["--csv", "-"], ["--html", "-"]])
def test_no_control_code_or_broken_character_gets_out(tmp_path, options):
    folders = [write_unruly_run(tmp_path / name, f"{CONTROLS}\0BROKEN") for name in "ab"]
    for path in tmp_path.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"BROKEN", b"\xff\xc3"))
    for given in (folders[:1], folders):
        text = tcc("bench", "report", *given, *options, errors="strict").stdout
        assert SPELLED + "\ufffd" * 3 in text
        assert {each for each in text if unicodedata.category(each) in ("Cc", "Cf")} == {"\n"}


def test_json_keeps_the_text(tmp_path):
    (run,) = report(write_unruly_run(tmp_path, MARKUP + CONTROLS + "\r\n\\é"))["runs"]
    assert run["operators"][1]["samples"][0]["message"] == MARKUP + CONTROLS + "\r\n\\é"


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", ' =HYPERLINK("a,b")\nc'])
def test_no_field_is_a_formula(tmp_path, formula):
    rows = read_csv(write_unruly_run(tmp_path, formula))
    assert rows[2]["message"] == "'" + formula
    assert not any(value.strip().startswith(tuple("=+-@")) for row in rows for value in row.values())


def test_csv_has_a_row_for_each_case_and_loses_no_operator(tmp_path):
    operators = [operator(name) for name in ("a::x", "a::y", "a::z")]
    results = [result("a::x", cases=[case("tiny", "small"), case()]), result("a::y", 0, "compile_error")]
    rows = read_csv(write_run(tmp_path, operators, results))
    assert [[row[key] for key in ("operator", "verdict", "case", "speedup", "roofline")] for row in rows] == [
        ["a::x", "correct", "tiny", "", ""],
        ["a::x", "correct", "fp32 1024", "2", "0.5"],
        ["a::y", "compile_error", "", "", ""],
        ["a::z", "", "", "", ""],
    ]


def test_csv_keeps_every_digit_of_a_count(tmp_path):
    results = [result("a::x", cases=[case(flops=2.0**37, bytes=2**30 + 1)])]
    (row,) = read_csv(write_run(tmp_path, [operator("a::x")], results))
    assert (row["flops"], row["bytes"]) == (str(2**37), str(2**30 + 1))


def test_the_table_shows_the_end_of_a_traceback_and_cuts_long_lines(tmp_path):
    traceback = 'Traceback (most recent call last):\n  File "x.py"\n    f()\nNameError: no f\nmore\n'
    results = [result("a::x", 0, "error", message=traceback), result("a::y", 0, "wrong", message="宽" * 500)]
    lines = tcc("bench", "report", write_run(tmp_path, [operator("a::x"), operator("a::y")], results)).stdout
    assert lines.splitlines()[1:3] == [
        "a::x      error    fail    NameError: no f",
        "a::y      wrong    fail    " + "宽" * 34 + "...",
    ]


def test_the_table_shows_a_compile_error_itself(tmp_path):
    message = '  File "x.py"\nCompilationError: \n/a/long/path/x.py:8:5: error: no a/b\n  a/b\n  ^'
    folder = write_run(tmp_path, [operator("a::x")], [result("a::x", 0, "compile_error", message=message)])
    assert tcc("bench", "report", folder).stdout.splitlines()[1].endswith("  x.py:8:5: error: no a/b")


def write_page(tmp_path, *folders):
    tcc("bench", "report", *folders, "--html", tmp_path / "page.html")
    return tmp_path / "page.html"


@pytest.mark.parametrize("names", ["a", "ab"])
def test_markup_stays_text_in_the_page(tmp_path, open_page, names):
    page = open_page(write_page(tmp_path, *(write_unruly_run(tmp_path / name, MARKUP) for name in names)))
    assert page.locator("img").count() == 0
    assert set(page.locator("pre").all_text_contents()) == {MARKUP}
    assert page.locator("svg title").first.text_content().startswith(MARKUP)


def test_the_page_sorts_filters_and_opens_a_failure(tmp_path, open_page):
    operators, results = random_run(3)
    folder = write_run(tmp_path / "run", operators, results)
    (run,) = report(folder)["runs"]
    page = open_page(write_page(tmp_path, folder))
    table = page.locator("table.operators")
    for is_descending in (True, False):
        table.get_by_role("button", name="Speedup").click()
        cells = table.locator("td:nth-child(6)").all_text_contents()
        speedups = [float(each[:-1]) for each in cells if each]
        assert speedups == sorted(speedups, reverse=is_descending)
        assert not any(cells[len(speedups) :])
    failed = next(each for each in run["operators"] if each["verdict"] == "cheated")
    page.get_by_role("searchbox").fill("cheated")
    assert set(table.locator("tbody tr:visible td:nth-child(2)").all_text_contents()) == {"cheated"}
    table.get_by_role("link", name=failed["name"], exact=True).click()
    assert "it ended as cheated" in page.locator("pre.message:visible").all_text_contents()
    assert set(page.locator("pre.source:visible").all_text_contents()) == {"import triton\n"}


def test_the_plots_show_the_scores(tmp_path, open_page):
    speedups = {"a::x": 4, "a::y": 2, "a::z": 0.5}
    results = [result(name, cases=[case(baseline=1e-4 * each, flops=5e9)]) for name, each in speedups.items()]
    page = open_page(
        write_page(tmp_path, write_run(tmp_path / "run", list(map(operator, speedups)), results))
    )
    x, y, z = (each.bounding_box() for each in page.locator("[aria-label^=Speedup] rect").all())
    assert (x["height"], z["height"], z["y"]) == approx(
        (2 * y["height"], y["height"], y["y"] + y["height"]), 0.01
    )
    # 5e9 FLOPs in 100 us is the fp32 ceiling itself.
    roof = page.locator("[aria-label=Roofline] polyline").get_attribute("points").split()[-1]
    assert page.locator("[aria-label=Roofline] circle").first.get_attribute("cy") == roof.split(",")[1]
    page.locator("[aria-label^=Speedup] a").first.click()
    assert page.locator("details.operator[open] .name").text_content() == "a::x"


@pytest.mark.parametrize("scheme, background", [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 23, 28)")])
def test_a_comparison_follows_the_theme_and_fits_a_phone(tmp_path, open_page, scheme, background):
    folders = [write_run(tmp_path / str(seed), *random_run(seed, 12)) for seed in range(2)]
    page = open_page(
        write_page(tmp_path, *folders), color_scheme=scheme, viewport={"width": 400, "height": 800}
    )
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == background
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.locator("[aria-label=fast_p] polyline").count() == 2
    assert page.locator("[aria-label='Pass@K'] circle").count() == 2 * 5


@pytest.mark.parametrize(("option", "other"), [("--html", "--csv"), ("--csv", "--html")])
def test_only_an_earlier_report_is_replaced(tmp_path, option, other):
    folder = write_run(tmp_path / "run", [operator("a::x")], [result("a::x")])
    kept, output = (folder / "run.json").read_text(), tmp_path / "output"
    (tmp_path / "link").symlink_to(folder / "run.json")
    for path in (folder / "run.json", tmp_path / "link"):
        printed = tcc("bench", "report", folder, option, path, other, output, status=2).stderr
        assert f"{path} exists, and {option} did not write it" in printed
    assert ((folder / "run.json").read_text(), output.exists()) == (kept, False)
    output.touch()
    tcc("bench", "report", folder, option, output)
    tcc("bench", "report", write_run(tmp_path / "next", [operator("a::y")], []), option, output)
    tcc("bench", "report", folder, other, output, status=2)
    assert "a::y" in output.read_text()
