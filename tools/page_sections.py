"""Rewriting the measured parts of a docs page, which lie between HTML comments."""

from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def markdown(frame):
    lines = [frame.columns, ["---"] * len(frame.columns), *frame.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def section(page, name):
    return (DOCS / page).read_text(encoding="utf-8").split(f"<!-- {name} -->\n")[1].split("<!--")[0]


def rewrite(page, sections):
    path = DOCS / page
    text = path.read_text(encoding="utf-8")
    for name, content in sections.items():
        marker = f"<!-- {name} -->\n"
        before, rest = text.split(marker)
        text = f"{before}{marker}{content}\n{rest[rest.index('<!-- end -->') :]}"
    path.write_text(text, encoding="utf-8")
