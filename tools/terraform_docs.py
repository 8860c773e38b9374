"""Write the input and output tables into each Terraform module's README, or with --check only compare them."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MODULES = Path(__file__).resolve().parent.parent / "terraform" / "modules"
MARKER = "<!-- Generated from here on by `make terraform-docs`. -->\n"


def blocks(path: Path, kind: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each block's name and its arguments as they are written. This relies on `terraform fmt`'s indentation."""
    for name, body in re.findall(rf'(?ms)^{kind} "(\w+)" {{\n(.*?)^}}', path.read_text()):
        yield name, dict(re.findall(r"(?m)^  (\w+) += (.*(?:\n    .*)*(?:\n  [})\]].*)?)", body))


def code(expression: str) -> str:
    one_line = re.sub(r"(?<!{)\n +(?=\w)", ", ", expression)
    return f"`{' '.join(one_line.split())}`"


def tables(module: Path) -> str:
    lines = ["", "## Inputs", "", "| Name | Description | Type | Default |", "|---|---|---|---|"]
    for name, block in blocks(module / "variables.tf", "variable"):
        default = code(block["default"]) if "default" in block else "required"
        lines.append(f"| `{name}` | {block['description'][1:-1]} | {code(block['type'])} | {default} |")
    lines += ["", "## Outputs", "", "| Name | Description |", "|---|---|"]
    for name, block in blocks(module / "outputs.tf", "output"):
        lines.append(f"| `{name}` | {block['description'][1:-1]} |")
    return "\n".join([*lines, ""]).replace('\\"', '"')


def main() -> None:
    for module in sorted(MODULES.iterdir()):
        readme = module / "README.md"
        wanted = readme.read_text().partition(MARKER)[0] + MARKER + tables(module)
        if sys.argv[1:] != ["--check"]:
            readme.write_text(wanted)
        elif readme.read_text() != wanted:
            sys.exit(f"{readme} is out of date; run `make terraform-docs`")


if __name__ == "__main__":
    main()
