"""Reads the manual's pages: their examples, links and headings."""

import re

from harness import ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")))
# tests/cloud_files/test_guides.py follows these from a laptop.
GUIDES = tuple(f"docs/guide-{task}.md" for task in ("azure", "mpi", "sweep", "snakemake"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page, *languages):
    """In the page's order. A block that names no language is a picture or a formula."""
    found = FENCED.findall((ROOT / page).read_text())
    return [text for language, text in found if language in languages or (language and not languages)]


def prose(path):
    return FENCED.sub("", path.read_text())


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(ROOT / page)))


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def split_console(text):
    """The commands, and the lines that they are shown to print."""
    lines = text.splitlines()
    return [line[2:] for line in lines if line.startswith("$ ")], [line for line in lines if not line.startswith("$ ")]


def files_of(page):
    """The blocks that come under a file's name and a colon."""
    return dict(
        re.findall(r"^`([\w./-]+)`:\n\n```\w+\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    )
