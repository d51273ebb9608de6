"""The docs say what the source does."""

import re
from typing import get_args

import pytest

from app.errors import ErrorCode, WarningCode
from app.formula.functions import FUNCTIONS
from app.schemas.problem import status_of
from app.settings import Settings
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def test_every_code_is_listed_with_its_status():
    errors, warnings = page("errors").split("## Warnings")
    listed = re.findall(r"^\| `(\w+)` \| (\d+) \|", errors, re.MULTILINE)
    assert listed == [(code, str(status_of(code))) for code in get_args(ErrorCode)]
    assert re.findall(r"^\| `(\w+)` \|", warnings, re.MULTILINE) == list(get_args(WarningCode))


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `FITLINE_(\w+)` \| ([^|]+) \|", page("deployment"), re.MULTILINE))
    assert set(listed) == {name.upper() for name in Settings.model_fields}
    for name, field in Settings.model_fields.items():
        if type(field.default) is int:
            assert listed[name.upper()] in (f"{field.default:,}", f"{field.default // 2**20:,} MiB")


def test_every_function_is_listed():
    assert [name for name in FUNCTIONS if not re.search(rf"`{name}[(`]", page("formulas"))] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!http)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []


def test_the_table_of_kinds_is_their_declarations(api):
    rows = [
        [
            f"`{kind['kind']}`",
            *(", ".join(kind[key]) for key in ("methods", "families", "std_errors", "options", "supports")),
            "yes" if kind["tables_in_parts"] else "no",
        ]
        for kind in api.get("/kinds").json()["kinds"]
    ]
    assert {f"| {' | '.join(row)} |" for row in rows} == set(re.findall(r"(?m)^\| `.*", page("kinds")))
