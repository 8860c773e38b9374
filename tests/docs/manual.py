"""The manual's pages, and the examples and tables in them."""

import re
import shlex

from tests.support.host import TOP

DOCS = TOP / "docs"
PAGES = [
    *(TOP / name for name in ("README.md", "CONTRIBUTING.md")),
    *sorted(DOCS.rglob("*.md")),
    *sorted([*TOP.glob("terraform/*/*/README.md"), *TOP.glob("roles/*/README.md")]),
]
PROGRAMS_IN_SENTENCES = ("spot-watcher", "make", "ansible-galaxy", "ansible-playbook", "aws", "journalctl")


def name(page):
    return str(page.relative_to(TOP))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def examples(*languages):
    """Each block's text, under a name such as `docs-how-to-drill-2`."""
    return {
        re.sub(r"\W+", "-", f"{name(page).removesuffix('.md')}-{number}"): text
        for page in PAGES
        for number, text in enumerate(blocks(page, f"(?:{'|'.join(languages)})"), 1)
    }


def commands(page):
    """The words of each command in its blocks and its sentences."""
    text = page.read_text()
    lines = "".join(blocks(page, "sh")).splitlines()
    lines += re.findall(r"(?m)^\$ (.+)", text)
    lines += re.findall(rf"`((?:sudo )?(?:{'|'.join(PROGRAMS_IN_SENTENCES)}) [^`]+)`", text)
    for line in lines:
        for command in line.split("&&"):
            yield shlex.split(command.removeprefix("sudo ").partition(" > ")[0], comments=True)


def uses(program):
    """The words after `program` in each different command that starts with it."""
    return sorted({tuple(words) for page in PAGES for first, *words in commands(page) if first == program})


def section(page, heading):
    return re.search(rf"(?ms)^#+ {heading}\n(.*?)(?=^#+ |\Z)", (DOCS / page).read_text())[1]


def table(page, heading):
    """The words in code in each row's first cell, with the row's other cells."""
    rows = [
        [cell.strip() for cell in row.split("|")[1:-1]]
        for row in section(page, heading).splitlines()
        if row[:3] == "| `"
    ]
    return {word: row[1:] for row in rows for word in re.findall("`(.+?)`", row[0])}
