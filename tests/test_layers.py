"""The libraries share one include folder, so the compiler does not keep them to their layers.

Each rule yields what breaks it in a tree. It is tried on this repository, and on a small tree that breaks it.
"""

import re
from collections import Counter

import pytest
from support.paths import ROOT

MOST_FILES = 40
# The servers whose dialect and types ODBC's connector picks. It takes nothing from their own clients.
ODBC_DIALECTS = {"mysql", "oracle", "postgres", "sqlserver"}
# The connectors that serve a system, where that is not just the one of its name.
SERVED_BY = {"databricks": {"spark"}, "sqlserver": {"sqlserver", "odbc"}}
# The libraries that work through the interfaces alone, and so need no client either.
ENGINE = {"api", "source", "warehouse", "database", "copy", "inspect", "transform", "pipeline", "server"}


def cxx_files(folder):
    return sorted([*folder.rglob("*.cc"), *folder.rglob("*.h")])


def includes(folder):
    """Pairs of a file in or below the folder, and a header of the project that it includes."""
    for file in cxx_files(folder):
        for header in re.findall(r'^#include "(\w+/[^"]+)"', file.read_text(), re.MULTILINE):
            yield file, header


def connector_of(header):
    """None for any other header, and for the registry."""
    match = re.match(r"connectors/(\w+)/", header)
    return match and match[1]


def linked_folders(root):
    """For each library's folder: itself, and the folders of all that it links, directly or not."""
    declared = {
        build.parent: declaration
        for build in sorted((root / "src").rglob("CMakeLists.txt"))
        if (declaration := re.search(r"headrace_library\((\w+)", build.read_text()))
    }
    folders = {declaration[1]: folder for folder, declaration in declared.items()}
    folders["connectors"] = root / "src/connectors"

    def reached(folder):
        text = declared[folder].string if folder in declared else ""
        linked = {folders[name] for name in re.findall(r"headrace_(\w+)", text) if name in folders}
        return {folder}.union(*map(reached, linked - {folder}))

    return {folder: reached(folder) for folder in declared}


def a_library_includes_only_what_it_links(root):
    for folder, linked in linked_folders(root).items():
        for file, header in includes(folder):
            if linked.isdisjoint((root / "src" / header).parents):
                yield f"{file.relative_to(root)} includes {header}"


def only_connectors_link_connectors_and_the_engine_links_no_client(root):
    for folder, linked in linked_folders(root).items():
        if folder.is_relative_to(root / "src/connectors"):
            continue
        barred = (
            {"connectors", "clients"} if str(folder.relative_to(root / "src")) in ENGINE else {"connectors"}
        )
        for other in sorted(linked):
            if other.relative_to(root / "src").parts[0] in barred:
                yield f"{folder.relative_to(root)} links {other.relative_to(root)}"


def no_connector_includes_another_but_odbc_picks_dialects(root):
    for file, header in includes(root / "src/connectors"):
        own, other = connector_of(str(file.relative_to(root / "src"))), connector_of(header)
        picks = own == "odbc" and other in ODBC_DIALECTS and "/client/" not in header
        if own and other not in (None, own) and not picks:
            yield f"{file.relative_to(root)} includes {header}"


def a_binding_includes_only_the_connector_that_it_is_named_for(root):
    """That is by its folder, as in snowflake/, or by its first word in dbapi/. The rest use the registry."""
    for file, header in includes(root / "python/binding"):
        folder = file.relative_to(root / "python/binding").parts[0]
        system = file.stem.split("_")[0] if folder == "dbapi" else folder
        if connector_of(header) not in (None, *SERVED_BY.get(system, {system})):
            yield f"{file.relative_to(root)} includes {header}"


def no_folder_is_crowded(root):
    files = [file for top in ("src", "python", "tests", "bench") for file in cxx_files(root / top)]
    for folder, count in Counter(file.parent for file in files).items():
        if count > MOST_FILES:
            yield f"{folder.relative_to(root)} has {count} C++ files"


def the_api_is_headers_beside_their_defaults(root):
    for entry in sorted((root / "src/api").iterdir()):
        if entry.suffix != ".h" and entry.name not in ("defaults", "CMakeLists.txt"):
            yield f"{entry.relative_to(root)} is no header"


def models_and_pipelines_name_no_warehouse(root):
    """But for the help of the options, which is written for users."""
    for library in ("transform", "pipeline"):
        folder = root / "src" / library
        for file in (*cxx_files(folder), *sorted(folder.rglob("*.sql"))):
            found = re.search(
                r"duckdb|snowflake|spark|databricks", f"{file.name} {file.read_text()}", re.IGNORECASE
            )
            if found and file.name != "build_options.cc":
                yield f"{file.relative_to(root)} names {found[0]}"


def including(header):
    return f'#include "{header}"\n'


BROKEN_TREE = {
    "src/api/CMakeLists.txt": "headrace_library(api)",
    "src/api/source.h": including("copy/copy.h"),
    "src/api/source.cc": "",
    "src/api/defaults/source.cc": including("api/source.h"),
    "src/clients/http/CMakeLists.txt": "headrace_library(http headrace_api)",
    "src/copy/CMakeLists.txt": "headrace_library(copy headrace_lake)",
    "src/lake/CMakeLists.txt": "headrace_library(lake headrace_http)",
    "src/sql/CMakeLists.txt": "headrace_library(sql headrace_connectors)",
    "src/pipeline/sql.cc": 'if (scheme == "snowflake") {}',
    "src/connectors/registry.cc": including("connectors/mysql/mysql.h"),
    "src/connectors/mysql/mysql.cc": including("connectors/postgres/dialect/dialect.h"),
    "src/connectors/odbc/good.cc": including("connectors/postgres/dialect/dialect.h"),
    "src/connectors/odbc/bad.cc": including("connectors/postgres/client/client.h"),
    "python/binding/module.cc": including("connectors/registry.h") + including("connectors/spark/types.h"),
    "python/binding/dbapi/databricks.cc": including("connectors/spark/types.h"),
    "python/binding/snowflake/function.cc": including("connectors/snowflake/a.h")
    + including("connectors/files/a.h"),
    **{f"src/values/{number}.h": "" for number in range(MOST_FILES)},
    **{f"src/base/{number}.cc": "" for number in range(MOST_FILES + 1)},
}
# Each rule, and what it finds in that tree.
RULES = {
    a_library_includes_only_what_it_links: ["src/api/source.h includes copy/copy.h"],
    only_connectors_link_connectors_and_the_engine_links_no_client: [
        "src/copy links src/clients/http",
        "src/sql links src/connectors",
    ],
    no_connector_includes_another_but_odbc_picks_dialects: [
        "src/connectors/mysql/mysql.cc includes connectors/postgres/dialect/dialect.h",
        "src/connectors/odbc/bad.cc includes connectors/postgres/client/client.h",
    ],
    a_binding_includes_only_the_connector_that_it_is_named_for: [
        "python/binding/module.cc includes connectors/spark/types.h",
        "python/binding/snowflake/function.cc includes connectors/files/a.h",
    ],
    no_folder_is_crowded: ["src/base has 41 C++ files"],
    the_api_is_headers_beside_their_defaults: ["src/api/source.cc is no header"],
    models_and_pipelines_name_no_warehouse: ["src/pipeline/sql.cc names snowflake"],
}


@pytest.mark.parametrize("rule", RULES)
def test_the_repository_keeps_the_rule(rule):
    assert list(rule(ROOT)) == []


@pytest.mark.parametrize("rule", RULES)
def test_the_rule_finds_what_breaks_it(rule, tmp_path):
    for name, text in BROKEN_TREE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(rule(tmp_path)) == RULES[rule]


def test_every_engine_library_is_found():
    assert {ROOT / "src" / name for name in ENGINE} <= set(linked_folders(ROOT))
