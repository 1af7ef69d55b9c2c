"""Links in the docs resolve, and the paths that docs and source name in each other exist."""

import re

import pytest

from tests.support.machine import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("docs/**/*.md")]
PACKAGE = REPOSITORY / "optmemd"
each_page = pytest.mark.parametrize(
    "page", sorted(PAGES), ids=lambda page: str(page.relative_to(REPOSITORY))
)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


@each_page
def test_source_paths_exist(page):
    """A path starts at the top of the repository, or inside the package."""
    layers = "|".join(folder.name for folder in PACKAGE.iterdir() if folder.is_dir())
    in_package = rf"`((?:{layers})/(?:[\w/.]+\.(?:py|js|ts)|[a-z_/]+/)?)`"
    from_top = r"(?<![\w/.~-])((?:optmemd|tests|client|\.ci)/[\w/.-]*[\w/])"
    text = page.read_text()
    paths = [PACKAGE / path for path in re.findall(in_package, text)]
    paths += [REPOSITORY / path for path in re.findall(from_top, text)]
    assert [path for path in paths if not path.exists()] == []


def test_the_pages_that_the_source_names_exist():
    source = "".join(path.read_text() for path in PACKAGE.rglob("*.py"))
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", source))
    assert named and {name for name in named if not (REPOSITORY / name).exists()} == set()
