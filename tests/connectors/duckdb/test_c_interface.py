"""Headrace declares DuckDB's C interface itself. Here the compiler compares that with DuckDB's own header."""

import ctypes
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from support.paths import ENV, ROOT

API = (ROOT / "src/clients/duckdb/api.h").read_text()
LIBRARY = ENV / "lib/libduckdb.so"

# Headrace's names that are not DuckDB's in another case.
TYPES = {
    "Statements": "extracted_statements",
    "Prepared": "prepared_statement",
    "Pending": "pending_result",
    "Chunk": "data_chunk",
    "Replacement": "replacement_scan_info",
    "TypeId": "type",
    "String": "string_t",
}
CONSTANTS = {
    "State::kSuccess": "DuckDBSuccess",
    "State::kError": "DuckDBError",
    "PendingState::kReady": "DUCKDB_PENDING_RESULT_READY",
    "PendingState::kNotReady": "DUCKDB_PENDING_RESULT_NOT_READY",
    "PendingState::kError": "DUCKDB_PENDING_ERROR",
    "PendingState::kNoTasks": "DUCKDB_PENDING_NO_TASKS_AVAILABLE",
}

# `Real<T>` is the type T with DuckDB's types in place of Headrace's.
PRELUDE = """
using namespace headrace::duckdb::c;
template <typename T> struct Map { using type = T; };
template <typename T> using Real = typename Map<T>::type;
template <typename T> struct Map<T*> { using type = Real<T>*; };
template <typename R, typename... A> struct Map<R(A...)> { using type = Real<R>(Real<A>...); };
template <typename Signature> struct Map<Function<Signature>> : Map<Signature> {};
static_assert(String::kInlineBytes == sizeof(duckdb_string_t{}.value.inlined.inlined));
static_assert(offsetof(String, prefix) == offsetof(duckdb_string_t, value.inlined.inlined));
"""


def call(name, returned):
    function = ctypes.CDLL(str(LIBRARY))[name]
    function.restype = returned
    return function()


@pytest.fixture(scope="module")
def header():
    return header_of(call("duckdb_library_version", ctypes.c_char_p).decode().removeprefix("v"))


def header_of(version):
    """A version's duckdb.h, from the crate in which DuckDB's makers publish its sources."""
    kept = ENV / f"var/cache/headrace/duckdb-{version}.h"
    if not kept.exists():
        major, minor, patch = map(int, version.split("."))
        release = f"1.{major}{minor:02}{patch:02}.0"
        subprocess.run([ENV / "bin/cargo", "info", f"libduckdb-sys@{release}"], check=True)
        cargo = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        with tarfile.open(
            next(cargo.glob(f"registry/src/*/libduckdb-sys-{release}/duckdb.tar.gz"))
        ) as sources:
            partial = kept.with_suffix(f".{os.getpid()}")
            partial.write_bytes(sources.extractfile("duckdb/src/include/duckdb.h").read())
        partial.rename(kept)
    return kept


def snake(name):
    return re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()


def real(name):
    return "duckdb_" + TYPES.get(name, snake(name))


def checks(api):
    """C++ that compiles only if every type, constant, field and function in `api` is as DuckDB has it."""
    enums = re.findall(r"^enum class (\w+) \{([^}]*)", api, re.MULTILINE)
    structs = [
        found for found in re.findall(r"^struct (\w+) \{(.*?)^\};", api, re.M | re.S) if found[0] != "Api"
    ]
    handles = re.findall(r"^using (\w+) = struct", api, re.MULTILINE)
    for name in handles + [name for name, _ in enums + structs]:
        yield f"template <> struct Map<{name}> {{ using type = {real(name)}; }};"
        for measure in ("sizeof", "alignof"):
            yield f'static_assert({measure}({name}) == {measure}({real(name)}), "{name}");'
    for name, body in enums:
        for constant in re.findall(r"\bk(\w+)", body):
            ours = f"{name}::k{constant}"
            theirs = CONSTANTS.get(ours, f"{real(name)}_{snake(constant)}".upper())
            yield f'static_assert(int({ours}) == int({theirs}), "{ours}");'
    for name, body in structs:
        for field in re.findall(r"^  (?!static)\S[^(\n]* (\w+);$", body, re.MULTILINE):
            theirs = {"pointer": "ptr"}.get(field, field)
            theirs = f"value.pointer.{theirs}" if name == "String" else theirs
            yield (
                f"static_assert(offsetof({name}, {field}) == offsetof({real(name)}, {theirs}) && "
                f'sizeof({name}::{field}) == sizeof({real(name)}{{}}.{theirs}), "{name}::{field}");'
            )
    functions = re.findall(r'(\w+)\{\s*"(\w+)"\}', api)
    assert len(functions) == len(re.findall(r"^  Function<(?!.*_;$)", api, re.MULTILINE))
    for member, name in functions:
        ours = f"Real<decltype(Api::{member})>"
        yield f'static_assert(std::is_same_v<{ours}, decltype(duckdb_{name})>, "{name}");'


def compiler_errors(api, header):
    program = "\n".join([f'#include "{header}"', api.replace("#pragma once", ""), PRELUDE, *checks(api)])
    command = [ENV / "bin/g++", "-std=c++20", "-fsyntax-only", "-x", "c++", "-"]
    return subprocess.run(command, input=program, capture_output=True, text=True).stderr


def test_the_declarations_agree_with_the_header(header):
    assert compiler_errors(API, header) == ""


@pytest.mark.slow
def test_the_declarations_agree_with_the_header_of_2_0():
    assert compiler_errors(API, header_of("2.0.1")) == ""


def test_the_chunk_size_is_the_librarys():
    assert f"kChunkRows = {call('duckdb_vector_size', ctypes.c_uint64)};" in API


def test_the_comparison_finds_each_kind_of_mistake(header):
    wrong = (
        API.replace("Index(Chunk)> chunk_size", "Index(Vector)> chunk_size")
        .replace("kAttach = 25", "kAttach = 24")
        .replace("int32_t months;\n  int32_t days;", "int32_t days;\n  int32_t months;")
    )
    assert set(re.findall(r"static assertion failed: (\S+)", compiler_errors(wrong, header))) == {
        "data_chunk_get_size",
        "StatementType::kAttach",
        "Interval::months",
        "Interval::days",
    }
