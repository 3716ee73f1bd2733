import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from result_tables import table

import steadfit
from steadfit import DataError, OptionError

VERSION_1 = Path(__file__).with_name("model_v1.json")


def dated(n=200, seed=0):
    return table(n, seed).assign(day=pd.date_range("2024-01-01", periods=n), again=1)


@pytest.mark.parametrize(
    "formula",
    [
        "log(y) ~ center(x) * g + poly(z, 2) + day",
        "y ~ 0 + C(w, contr.sum) + bs(x, df=4):h + cr(z, df=3, constraints='center')",
        "y ~ scale(np.log(x)) + I(z ** (1 / 3)) + I(g.isin(['a', 'b'])) + C(day.dt.quarter) + I(h == 'u')",
        "y ~ np.where(x > 10, 'high', 'low') + z.clip(upper=4) + np.sin(np.pi * x) + I((w > 1).astype(int))",
    ],
)
def test_a_loaded_model_is_the_same(formula, tmp_path):
    result, new = steadfit.fit(formula, dated(), cluster="shop"), dated(30, seed=1)
    result.save(tmp_path / "m.json")
    loaded = steadfit.load(tmp_path / "m.json")
    for interval in (None, "confidence", "prediction"):
        pd.testing.assert_frame_equal(
            loaded.predict(new, interval), result.predict(new, interval), rtol=1e-13
        )
    pd.testing.assert_frame_equal(loaded.wald_terms(), result.wald_terms())
    assert str(loaded.summary()) == str(result.summary())
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "m.json").read_text()


def test_a_version_1_file_predicts_what_it_did_when_it_was_saved():
    expected = pd.read_csv(VERSION_1.with_name("model_v1_predictions.csv"), parse_dates=["day"])
    bands = steadfit.load(VERSION_1).predict(expected, "prediction")
    pd.testing.assert_frame_equal(bands, expected[["fit", "lower", "upper"]], rtol=1e-9)


def test_a_new_file_has_the_keys_of_version_1(tmp_path):
    def keys(path):
        found = set()
        json.loads(path.read_text(), object_hook=found.update)
        return found

    with pytest.warns(steadfit.SteadfitWarning, match="again"):
        steadfit.fit(steadfit.load(VERSION_1).formula, dated()).save(tmp_path / "m.json")
    assert keys(tmp_path / "m.json") == keys(VERSION_1)


def test_the_file_is_strict_json_without_rows(tmp_path):
    steadfit.fit("y ~ x + z + g", table(30_000)).save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text(), parse_constant=pytest.fail)["version"] == 1
    assert (tmp_path / "m.json").stat().st_size < 25_000
    with pytest.raises(OptionError, match="holds no rows"):
        steadfit.load(tmp_path / "m.json").outliers()


@pytest.mark.parametrize(
    ("term", "context"), [("f(x)", {"f": np.cbrt}), ("log(x)", {"log": np.cbrt}), ("g.str.upper()", {})]
)
def test_an_unsafe_formula_is_refused_at_save_and_the_old_file_stays(term, context, tmp_path):
    (path := tmp_path / "m.json").write_text("old")
    result = steadfit.fit(f"y ~ {term}", table(), context=context)
    with pytest.raises(OptionError, match="cannot be saved"):
        result.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "code",
    [
        "open(PATH, 'w')",
        "__import__('os').mkdir(PATH)",
        "np.save(PATH, _0)",
        "_0.to_csv(PATH)",
        "_0.values.tofile(PATH)",
        "np.log(_0, out=_0)",
        "I(lambda: 0)",
        "[x for x in _0]",
        "().__class__",
        "center(_0, _state=open(PATH, 'w'))",
        "center(_0, **{})",
        "_0.astype('U999999999')",
        "_0.astype(object)",
        "_0 + len('a' * 9)",
        "_1 * 999999999",
        "np.where(_0 > 0, _1, _1) * 999999999",
        "np.power(10**30, 10**30)",
        "_0 + (1 << 99)",
        "_0 +",
    ],
)
def test_code_in_a_file_is_never_run(code, tmp_path):
    document = json.loads(VERSION_1.read_text())
    document["variables"][0] |= {
        "columns": ["x", "g"],
        "code": code.replace("PATH", repr(str(tmp_path / "ran"))),
    }
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(DataError, match="will not run"):
        steadfit.load(tmp_path / "m.json")
    assert [file.name for file in tmp_path.iterdir()] == ["m.json"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-200], "not JSON"),
        (lambda text: b"\x80\x04\x95", "not JSON"),
        (lambda text: b"", "not JSON"),
        (lambda text: b'{"a": 1}', "not a steadfit model"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "version 2, from a newer steadfit"),
        (lambda text: text.replace(b'"noise"', b'"nose"'), "damaged: 'noise' is missing"),
    ],
)
def test_a_damaged_or_newer_file_names_its_cause(edit, message, tmp_path):
    (tmp_path / "m.json").write_bytes(edit(VERSION_1.read_bytes()))
    with pytest.raises(DataError, match=message):
        steadfit.load(tmp_path / "m.json")


def test_a_missing_file_names_its_cause(tmp_path):
    with pytest.raises(DataError, match="Check the path"):
        steadfit.load(tmp_path / "none.json")


def places(node, path=()):
    children = (
        node.items() if isinstance(node, dict) else enumerate(node[:7]) if isinstance(node, list) else ()
    )
    for key, child in children:
        yield *path, key
        yield from places(child, (*path, key))


def test_any_changed_field_either_works_or_gets_our_error(tmp_path):
    original, new, rng = json.loads(VERSION_1.read_text()), dated(5), np.random.default_rng(0)
    junk, refused = [None, "text", -1, 10**400, 0.5, True, [], {}, [[1]], {"a": None}], 0
    for *parents, key in places(original):
        document = node = copy.deepcopy(original)
        for parent in parents:
            node = node[parent]
        node[key] = junk[rng.integers(len(junk))]
        (tmp_path / "m.json").write_text(json.dumps(document))
        try:
            loaded = steadfit.load(tmp_path / "m.json")
            assert len(loaded.predict(new, "prediction")) == 5
            assert str(loaded.summary())
        except DataError:
            refused += 1
    assert refused > 100
