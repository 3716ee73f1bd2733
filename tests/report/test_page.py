import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sales_files import BAD_ROWS, sales, save, text

from steadfit.api import fit, fit_columns

SCRIPT = "<script>parent.hit=1</script><img src=x>{{7*7}}$\\frac$\x1b[1m"
# The page has no script of its own, so another one frames it and measures it.
PROBE = """<iframe style="width:%dpx;border:0" srcdoc="%s" onload="
  const page = this.contentDocument, all = css => [...page.querySelectorAll(css)];
  document.body.textContent = JSON.stringify({
    hit: !!window.hit, scripts: all('script').length, images: all('img').map(image => image.naturalWidth),
    overflow: all('html, .scroll').some(box => box.scrollWidth > box.clientWidth),
    terms: all('#coefficients tbody th').map(cell => cell.textContent),
    worst: all('#worst tbody th').map(cell => +cell.textContent), text: page.body.innerText})"></iframe>"""


def render(result, folder, *source):
    result.report(folder / "page.html", *source)
    return (folder / "page.html").read_text("utf-8")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    frame = sales().replace({"region": {"Süd": SCRIPT}}).rename(columns={"area": SCRIPT, "price": "<b>価格"})
    path = save(tmp_path_factory.mktemp("page"), "<i>Title\n" + text(frame=frame))
    return render(fit_columns("<b>価格", frame.columns[:-1], path), path.parent, "<u>.csv")


def test_the_page_needs_nothing_else(page):
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))
    assert not re.search(r"<script|<b>価|<i>|<u>|\x1b|url\(|@import", page)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize("width", [1200, 375])
def test_in_a_browser(page, tmp_path, width):
    (tmp_path / "probe.html").write_text("<meta charset=utf-8>" + PROBE % (width, html.escape(page)), "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run(
        [*command, (tmp_path / "probe.html").as_uri()], capture_output=True, timeout=90
    ).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom.decode(), re.S)[1]))
    assert (seen["hit"], seen["scripts"], seen["overflow"]) == (False, 0, False)
    assert len(seen["images"]) == 4
    assert min(seen["images"]) > 400
    assert SCRIPT.replace("\x1b", r"\x1b") in seen["terms"]
    assert sorted(seen["worst"]) == [position + 3 for position in BAD_ROWS]
    assert re.search(r"For each unit more of change, <b>価格 is (29|30)\.\d+ lower", seen["text"])
    assert re.search(r"Where region is .* rather than \S+", seen["text"])
    assert "row 1 ('<i>Title')" in seen["text"]


def test_a_term_that_interacts_gets_no_headline(tmp_path):
    page = render(fit("price ~ area * region + change", sales()), tmp_path)
    assert re.findall(r"more of <strong>(\w+)", page) == ["change"]
    assert "Where <strong>" not in page


def test_the_page_stays_small_for_many_rows(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60_000, 3)), columns=["a", "b", "y"])
    frame.loc[::7, "y"] = 10 ** rng.uniform(1, 9, len(frame[::7]))
    assert len(render(fit("y ~ a + b", frame), tmp_path).encode()) < 2_000_000
