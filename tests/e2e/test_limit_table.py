"""Holds the table in docs/limits.md against the source."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SECOND = 10**6
UNITS = {"": 1, "bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "s": SECOND, "min": 60 * SECOND}
UNITS |= {"years": 365 * 86400 * SECOND}
UNITS_OF_NAMES = {"_KIB": "KiB", "_GIB": "GiB", "_SECONDS": "s", "_MINUTES": "min"}
POWERS = {"10⁹": 10**9, "10¹⁵": 10**15}

pytestmark = pytest.mark.skipif(not (ROOT / "core").is_dir(), reason="a bundle has no source")


def amount(text):
    number, _, unit = text.partition(" ")
    return POWERS.get(number) or int(number.replace(",", "")) * UNITS[unit]


@pytest.fixture(scope="module")
def source():
    return "".join(path.read_text() for top in ("core", "daemon", "api") for path in (ROOT / top).rglob("*.[ch]"))


@pytest.fixture(scope="module")
def table():
    return re.findall(r"^\|.*\| ([^|]+) \| `(\w+)` \|$", (ROOT / "docs/limits.md").read_text(), re.MULTILINE)


def definitions(source, name):
    return re.findall(rf"^(?:#define {name} |    {name} = )([^,/\n]+)", source, re.MULTILINE)


def constant(source, name):
    (text,) = definitions(source, name)
    text = re.sub(r"\b[A-Z_]{4,}\b", lambda used: str(constant(source, used[0])), re.sub("U?INT64_C", "", text))
    return eval(text, {"__builtins__": {}})


def in_source(source, name):
    if name.islower():
        return amount(re.search(rf'\{{"{name}",.*?FIELD\(\S+\), "([^"]+)"', source)[1])
    unit = next((unit for ending, unit in UNITS_OF_NAMES.items() if name.endswith(ending)), "")
    return constant(source, name) * UNITS[unit]


def test_each_figure_is_that_of_the_source(source, table):
    assert len(table) == (ROOT / "docs/limits.md").read_text().count("\n|") - 2
    assert {name: amount(text) for text, name in table} == {name: in_source(source, name) for _, name in table}


def test_no_limit_is_left_out(source, table):
    defined = {name for name in set(re.findall(r"\bLIMIT_\w+", source)) if definitions(source, name)}
    assert len(defined) > 40
    assert defined - {name for _, name in table} == set()
