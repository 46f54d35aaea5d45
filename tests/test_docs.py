"""The manual's links, figures and tables of options, held to what they describe."""

import json
import re

import pytest

import plyzero
from experiments import tables
from plyzero import algorithms
from plyzero.common.options import option_values
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LINKING = [*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("notebooks/*.ipynb"))]


def text_of(file):
    text = file.read_text("utf-8")
    if file.suffix == ".ipynb":
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown"]
        return "\n".join("".join(cell["source"]) for cell in cells)
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(file):
    headings = re.findall(r"^#+ (.*)", text_of(file), re.MULTILINE)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def links(file):
    return re.findall(r'(?:\]\(|<img src=")(?!http)([^)#"]*)#?([^)"]*)', text_of(file))


@pytest.mark.parametrize("page", LINKING, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in anchors(file), f"{target}#{anchor}"


def test_the_pages_that_the_code_names_exist():
    files = [
        file
        for folder in ("src", "envs_jax", "examples", "experiments")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".toml")
    ]
    named = {
        page for file in files for page in re.findall(r"docs/\S+\.md", file.read_text("utf-8"))
    }
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_the_readme_leads_to_every_page():
    assert {ROOT / target for target, _ in links(PAGES[0])} >= set(PAGES[1:])


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_published_tables_are_the_recorded_results(page):
    text = page.read_text("utf-8")
    assert "<!-- table: " in text
    assert tables.fill(text) == text, "run python -m experiments.tables"


@pytest.mark.parametrize("algorithm", algorithms.BUILT_IN)
def test_every_option_is_documented(algorithm):
    config = plyzero.TrainConfig(algorithm=algorithms.BUILT_IN[algorithm]())
    documented = re.findall(r"(\w+)`", text_of(ROOT / "docs/options.md"))
    assert {option.rpartition(".")[2] for option in option_values(config)} <= set(documented)
