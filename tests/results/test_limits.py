"""Past each stated limit comes a refusal, in a process that has little memory and time."""

import sys

import pytest
from result_tables import run_capped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

SCRIPT = """
import json, numpy as np, pandas as pd, steadfit
from pathlib import Path

def attempt(action, *arguments):
    try:
        action(*arguments)
        print("accepted")
    except steadfit.SteadfitError as error:
        print(error)

n = 100_000
rng = np.random.default_rng(0)
frame = pd.DataFrame(rng.standard_normal((n, 41)), columns=["y", *(f"x{j}" for j in range(40))])
frame = frame.assign(customer=np.arange(n).astype(str), a=np.arange(n) % 1500, b=np.arange(n) % 1499)
xs = [f"x{j}" for j in range(40)]
"""
FORMULAS = {
    '"y ~ x0 + customer"': "'customer' has at least 100,000 levels",
    '"y ~ C(a) * C(b)"': "'C(a):C(b)' alone takes 2,245,502",
    '"y ~ " + "*".join(xs)': "too many terms",
    '"y ~ (" + "+".join(xs) + ")**12"': "too many terms",
    '"y ~ (x0 + x1)**99999999999"': "too many terms",
    '"y ~ ." + "+." * 20_000': "too many terms",
    '"y ~ " + ":".join(xs)': "up to 10 variables",
    '"y ~ " + "x0 + " * 20_000': "longer than 50,000",
    '"y ~ I(" + "(" * 20_000 + "x0" + ")" * 20_001': "cannot be read",
    '"y ~ I(" + "-" * 20_000 + "x0)"': "cannot be read",
    '"y ~ " + "\\"\\\\" * 20_000': "cannot be read",
    '"y ~ bs(x0, df=10**6)"': "up to 100",
    '"y ~ poly(x0, 50_000)"': "up to 100",
}
MODELS = {
    'b" " * (64 * 2**20 + 1)': "larger than a model file may be (64 MB)",
    'b"[" + b"[]," * 20_000_000': "too many parts",
    'b"[" * 150_000': "not JSON",
    'edited(code="_0 + 9**9**9**9")': "will not run",
    'edited(code="poly(_0, 1000000000)")': "up to 100",
    'edited(code="poly(_0, 90, raw=True)")': "no longer has the columns",
    'edited(name="n" * 40_000_000, suffixes=["s"] * 1000)': "'terms' is not valid",
}


def assert_refusals(printed, cases):
    for line, (case, message) in zip(printed.splitlines(), cases.items(), strict=True):
        assert message in line, case


def test_large_formulas_and_designs_are_refused():
    calls = "".join(f"attempt(steadfit.fit, {formula}, frame)\n" for formula in FORMULAS)
    assert_refusals(run_capped(SCRIPT + calls), FORMULAS)


def test_large_model_files_are_refused(tmp_path):
    setup = f"""
path = Path({str(tmp_path / "m.json")!r})
steadfit.fit("y ~ center(x0)", frame[:100]).save(path)
saved = path.read_text()

def edited(**fields):
    document = json.loads(saved)
    document["variables"][0].update(fields)
    return json.dumps(document).encode()

def use(content):
    path.write_bytes(content)
    steadfit.load(path).predict(frame[:1000])
"""
    calls = "".join(f"attempt(use, {content})\n" for content in MODELS)
    assert_refusals(run_capped(SCRIPT + setup + calls), MODELS)
