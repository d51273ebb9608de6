"""The docs say what the source does."""

import re
from typing import get_args

import pytest

from app.errors import ErrorCode, WarningCode
from app.formula.functions import FUNCTIONS
from app.schemas.fit import Question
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


@pytest.mark.parametrize(
    "path", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "client" / "README.md"], ids=lambda path: path.name
)
def test_links_lead_somewhere(path):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / (file or path.name)
        assert target.exists(), file
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in titles], file


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in readme] == []


def tables_of_kinds(kinds):
    """Every kind predicts, scores and exports, so the first table leaves those questions out."""
    assert all({"predict", "evaluate", "export"} <= set(kind["supports"]) for kind in kinds)
    asked = [own for own in get_args(Question) if own not in ("predict", "evaluate", "export")]
    answers = [["Kind", *(f"`{own}`" for own in asked)], ["---"] * (1 + len(asked))]
    accepts = [["`kind`", "Methods", "Families", "Standard errors", "Other options", "At a `uri`"], ["---"] * 6]
    for kind in kinds:
        answers.append([kind["title"], *("yes" if own in kind["supports"] else "" for own in asked)])
        listed = [", ".join(kind[key]) or "none" for key in ("methods", "families", "std_errors", "options")]
        accepts.append([f"`{kind['kind']}`", *listed, "yes" if kind["tables_in_parts"] else "no"])
    return {f"| {' | '.join(row)} |" for row in answers + accepts}


def test_the_tables_of_kinds_are_their_declarations(api):
    assert tables_of_kinds(api.get("/kinds").json()["kinds"]) - set(page("choosing").splitlines()) == set()
