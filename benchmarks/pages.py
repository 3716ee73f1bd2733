"""Markdown tables, and the marked places in the docs where measurements go."""

from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def cell(ratio):
    """NaN is a fit that failed."""
    if ratio != ratio:
        return "fails"
    return ">1,000" if ratio >= 999.5 else f"{ratio:.0f}" if ratio > 9.95 else f"{ratio:.2f}"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page, name, text):
    """Print `text` and, unless `page` is None, put it between `<!-- name -->` and `<!-- /name -->`."""
    print(f"\n{text}", flush=True)
    if page is not None:
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, rest = page.read_text(encoding="utf-8").split(opening)
        page.write_text(f"{before}{opening}\n{text}\n{closing}{rest.split(closing)[1]}", encoding="utf-8")
