"""The C API, and the library and its packages as files."""

import re
from pathlib import Path

import pytest

from harness import BUILD, COMMAND, EXAMPLES, ROOT, build_c_program, execute

LIBRARY = BUILD / "lib/libtcc_kernel.so"


@pytest.fixture(scope="module")
def api_checks(tmp_path_factory):
    return build_c_program(tmp_path_factory.mktemp("api") / "checks", Path(__file__).parent / "api_checks.c")


@pytest.mark.parametrize("name", ["inspection", "failures", "versions", "threads", "memory"])
def test_api(api_checks, name):
    execute(api_checks, name, env={"TCC_KERNEL_CACHE_DIR": ""})


def test_a_host_language_brings_its_own_names_and_memory(tmp_path):
    flags = [f"-I{ROOT}", "-isystem", execute("llvm-config-22", "--includedir").stdout.strip()]
    execute(build_c_program(tmp_path / "program", Path(__file__).parent / "hosted_launch.c", flags=flags))


@pytest.mark.parametrize("language", [["-x", "c", "-std=c99"], ["-x", "c++", "-std=c++11"]])
def test_header_stands_alone(language):
    execute("cc", *language, "-pedantic", "-Wall", "-Werror", "-fsyntax-only", ROOT / "runtime/tcc_kernel.h")


def test_only_our_symbols_are_exported():
    names = execute("nm", "--dynamic", "--defined-only", "--just-symbols", LIBRARY).stdout.split()
    assert "tcc_compile" in names
    assert [name for name in names if not name.startswith("tcc_")] == []


@pytest.mark.parametrize("path", [LIBRARY, COMMAND], ids=["library", "command"])
def test_only_glibc_is_needed(path):
    needed = re.findall(r"NEEDED.*\[(.*)\]", execute("readelf", "--dynamic", path).stdout)
    assert {name for name in needed if not name.startswith("ld-linux")} <= {
        "libc.so.6",
        "libm.so.6",
        LIBRARY.name,
    }


@pytest.mark.slow
def test_the_tarball_works_by_itself(installed, tmp_path):
    command, add = installed / "bin/tcc-kernel", installed / "share/tcc-kernel/examples/add"
    assert str(installed) in execute("ldd", command).stdout
    arrays = ["x=ones:fp32:2", "y=arange:fp32:2", "out=zeros:fp32:2"]
    assert (
        execute(command, "run", f"{add}.tk", "--grid", 1, *arrays, "n=2", "--print", "out").stdout
        == "out = [1, 2]\n"
    )

    flags = execute(
        "pkg-config", "--cflags", "--libs", installed / "lib/pkgconfig/tcc-kernel.pc"
    ).stdout.split()
    execute("cc", f"{add}.c", *flags, f"-Wl,-rpath,{installed}/lib", "-o", tmp_path / "add")
    assert "3000 of 3000" in execute(tmp_path / "add", EXAMPLES / "add.tk").stdout
