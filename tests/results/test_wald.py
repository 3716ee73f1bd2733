import numpy as np
import pytest
from result_tables import table
from scipy import stats

import steadfit


@pytest.fixture(scope="module")
def result():
    return steadfit.fit("y ~ x + z + g + I(z - 1 > 2) + x:h", table())


def test_one_coefficient_gives_its_t_test(result):
    for name, row in result.tidy().iterrows():
        test = result.wald_test(f"{name} = 0")
        assert (test.statistic, test.p_value) == pytest.approx((row["statistic"] ** 2, row["p_value"]))


def test_a_whole_term_is_the_quadratic_form(result):
    names = ["g[T.b]", "g[T.c]"]
    b, test = result.coef[names], result.wald_test("g")
    assert test.statistic == pytest.approx(b @ np.linalg.solve(result.vcov().loc[names, names], b) / 2)
    assert test.p_value == pytest.approx(stats.f.sf(test.statistic, 2, test.df_denominator))
    assert tuple(result.wald_terms().loc["g"]) == test
    assert result.wald_test("g[T.b] = g[T.c] = 0")[:2] == pytest.approx(test[:2])
    assert result.wald_test(["g", "g[T.b] = 0"])[:2] == pytest.approx(test[:2])


def test_equations_are_rows_of_a_matrix(result):
    R = [[0, 1, 2, 0, 0, 0, 0], [0, 0, 0, 0.5, -1, 0, 0]]
    assert result.wald_test("x = -2 * z, `g[T.b]` / 2 - 1 == g[T.c]") == pytest.approx(
        result.wald_test(R, [0, 1])
    )


def test_a_rare_baseline_does_not_weaken_a_test_between_other_levels():
    frame = table()
    frame.loc[:2, "g"] = "A"
    test = steadfit.fit("z ~ g", frame).wald_test("g[T.b] = g[T.c]")
    welch = stats.ttest_ind(frame.z[frame.g == "b"], frame.z[frame.g == "c"], equal_var=False)
    assert test.p_value == pytest.approx(welch.pvalue, abs=0.002)


def test_more_restrictions_than_clusters_cannot_be_tested():
    assert np.isnan(steadfit.fit("y ~ x + g", table(), cluster="h").wald_test("g").p_value)


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("g[T.d] = 0", r"Did you mean 'g\[T."),
        ("x * z = 0", "linear equation"),
        ("print(1)", "linear equation"),
        ("x = 1, x = 2", "contradict"),
        ("1 = 2", "names no coefficient"),
        ([[1, 2]], "each of the 7 coefficients"),
        ({"x": 2}, "A restriction is a term"),
        (None, "A restriction is a term"),
    ],
)
def test_a_bad_hypothesis_names_its_cause(result, hypothesis, message):
    with pytest.raises(steadfit.OptionError, match=message):
        result.wald_test(hypothesis)
