"""Holds the manual to the files that link to it, and to the command's own options."""

import re

from harness import ROOT, run, tool

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_page_and_a_heading():
    dead = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert dead == []


def test_the_contents_list_every_page():
    contents = ROOT / "docs/README.md"
    assert {contents, *(target for target, _ in links(contents))} == set(ROOT.glob("docs/*.md"))


def test_the_code_names_only_pages_that_exist():
    folders = ("loader", "shim", "symbols", "tests", ".ci")
    named = run("grep", "-rIohE", r"docs/\w+\.md", *folders, cwd=ROOT).stdout.split()
    assert [each for each in named if not (ROOT / each).exists()] == []


def test_every_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    commands = re.findall(r"^  ([a-z]+)  ", tool("--help").stdout, re.MULTILINE)
    assert "doctor" in commands
    for command in commands:
        options = set(re.findall(r"--[a-z-]+", tool(command, "--help").stdout)) - {"--help"}
        assert [each for each in (f"cudnnshim {command}", *options) if each not in manual] == []
