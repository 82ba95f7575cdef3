"""The default test: its size on untidy columns, its power, and its use in a search."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import causalclinic as cc
from causalclinic.graphs.discovery.problem import read_problem
from causalclinic.graphs.independence.covariance_measure import covariance_measure
from support.graphs import frame, gaussian, mixture, rejections


def labs_given_disease(rng, n=300):
    disease = rng.random(n) < 0.3
    return frame([disease], *rng.lognormal(1.5 * disease, 1, (2, n)))


def labs_given_number(rng, n=1000):
    s = rng.normal(size=n)
    return frame([s], *rng.lognormal(0.8 * s, 0.7, (2, n)))


def count_and_event(rng, n=500):
    s = rng.random(n) < 0.2
    return frame([s], rng.poisson(1 + 8 * s), rng.random(n) < 0.05 + 0.45 * s)


def counts_given_two(rng, n=3000):
    s = rng.normal(size=(2, n))
    return frame(s, *rng.poisson(np.exp(0.5 + 0.5 * s.sum(axis=0)), (2, n)))


@pytest.mark.parametrize(
    "design", [labs_given_disease, labs_given_number, count_and_event, counts_given_two]
)
def test_size_is_kept_where_fishers_z_loses_it(design):
    assert rejections(design) <= 0.08 < rejections(design, studies=50, test="fisher_z")


def test_power_on_normal_data_is_close_to_that_of_fishers_z():
    def design(rng):
        return gaussian(rng, 300).assign(y=lambda d: d.y + 0.16 * d.x)

    assert rejections(design) > rejections(design, test="fisher_z") - 0.08 > 0.6


def test_the_first_hurdle_agrees_with_the_f_test_of_statsmodels():
    data = mixture(np.random.default_rng(0), (4, None))
    full, null = smf.ols("y ~ s0 + s1 + x", data).fit(), smf.ols("y ~ s0 + s1", data).fit()
    question = np.array([2]), np.array([3]), np.array([[0, 1]])
    p = read_problem(data).tester(*question).p[0]
    assert p == pytest.approx(full.compare_f_test(null)[1], rel=1e-3)


@pytest.mark.parametrize("rows", [2000, 20_000])
def test_a_search_removes_the_edge_that_a_curve_suggests(rows):
    data = counts_given_two(np.random.default_rng(0), rows)
    assert ("x", "y") in cc.pc(data, test="fisher_z").skeleton
    assert cc.pc(data).edges() == ["s0 -> x", "s0 -> y", "s1 -> x", "s1 -> y"]


def test_one_shared_outlier_is_not_an_edge():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("xyz"))
    data.loc[0, ["x", "y"]] = 50
    assert not cc.pc(data).skeleton


def slight_bends(rng, n=1000):
    """Each column is close to normal."""
    s = rng.normal(size=n)
    return frame([s], *(s + 0.22 * s**2 + rng.normal(size=(2, n))))


@pytest.mark.parametrize("design", [slight_bends, labs_given_number, counts_given_two])
def test_the_shortcuts_of_a_search_keep_the_size(design):
    tables = [design(np.random.default_rng(seed)) for seed in range(60)]

    def share_joined(**options):
        return np.mean([("x", "y") in cc.pc(data, **options).skeleton for data in tables])

    assert share_joined() <= 0.05 < share_joined(test="fisher_z")


def test_questions_asked_together_get_the_answers_that_they_get_alone():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.lognormal(size=(400, 1)) + rng.normal(size=(400, 8)))
    for name, levels in enumerate([2, 3, 3, 4]):
        data[name] = pd.qcut(data[name], levels)
    test = covariance_measure(read_problem(data).tables[0])
    for size in range(4):
        asked = np.array([rng.permutation(8)[: 2 + size] for _ in range(40)])
        alone = [test(q[1:2], q[:1], q[None, :1:-1]).p[0] for q in asked]
        assert test(asked[:, 0], asked[:, 1], asked[:, 2:]).p == pytest.approx(alone, rel=1e-4)


def test_a_collider_is_found_where_only_the_second_test_separates_its_causes():
    data = counts_given_two(np.random.default_rng(0), 20_000)
    data["z"] = data.x + data.y + np.random.default_rng(1).normal(size=len(data))
    found = cc.pc(data)
    assert {("x", "z"), ("y", "z")} <= found.directed
    assert not found.ambiguous


def counts_given_three_labs(rng, n=8000):
    """The curve is in the sum of the causes, so no curve in each alone can follow it."""
    s = rng.normal(size=(3, n))
    return frame(np.exp(0.7 * s), *rng.poisson(np.exp(0.5 + 0.4 * s.sum(axis=0)), (2, n)))


def either_disease_but_not_both(rng, n=2000):
    s = rng.random((2, n)) < 0.3
    return frame(s, *(2.0 * (s[0] ^ s[1]) + rng.lognormal(0, 0.5, (2, n))))


@pytest.mark.parametrize("design", [counts_given_three_labs, either_disease_but_not_both])
def test_rank_correlations_do_not_vouch_for_an_edge_that_an_interaction_explains(design):
    tables = [design(np.random.default_rng(seed)) for seed in range(20)]
    assert all(("x", "y") in cc.pc(data, test="fisher_z").skeleton for data in tables)
    assert sum(("x", "y") in cc.pc(data).skeleton for data in tables) <= 2


def test_many_curved_effects_of_one_cause_are_parted_before_their_subsets_are_tried():
    """The first test leaves all 24 joined, which would take a thousand million more tests."""
    rng = np.random.default_rng(0)
    age = rng.normal(size=5000)
    data = pd.DataFrame(rng.lognormal(0.8 * age[:, None], 0.5, (5000, 24))).assign(age=age)
    with pytest.warns(cc.DataWarning, match="many neighbours of 'age' were"):
        found = cc.pc(data.rename(columns=str))
    assert sum("age" in edge for edge in found.skeleton) == 24
    assert len(found.skeleton) <= 24 + 8  # 1% of the 276 other pairs is about 3.


@pytest.mark.parametrize("rows", [400, 3000, 10_000])
def test_a_search_among_skewed_numbers_does_not_depend_on_their_order(rows):
    rng = np.random.default_rng(rows)
    for seed in range(4):
        truth = cc.simulate.random_dag(14, degree=4, seed=seed)
        data = cc.simulate.linear_gaussian(truth, rows, seed=seed)
        data = np.exp(0.7 * data / data.std())
        found = [cc.pc(data[rng.permutation(data.columns)], trace=True) for _ in range(2)]
        assert found[0] == found[1]
        assert np.sort(found[0].trace.p) == pytest.approx(np.sort(found[1].trace.p), abs=1e-4)


@pytest.mark.parametrize(
    "values",
    [
        lambda z: z,
        lambda z: np.round(z, 1),  # Ties, among them 0 and -0.
        lambda z: 1e6 + 1e-8 * z,  # Values that differ only in their last bits.
        lambda z: -np.exp(20 * z),
    ],
)
def test_quantiles_and_normal_scores_follow_scipys_ranks(values):
    z = np.random.default_rng(0).normal(size=(2, 3000))
    table = read_problem(pd.DataFrame({"a": values(z[0]), "b": z[1]})).tables[0]
    expected = (stats.rankdata(values(z[0])) - 0.5) / 3000
    assert table.quantiles(0) == pytest.approx(expected, abs=1e-12)
    assert table.normal_scores(0) == pytest.approx(stats.norm.ppf(expected), abs=1e-10)


def test_a_refusal_does_not_blame_edges_that_the_second_test_would_remove():
    rng = np.random.default_rng(0)
    age = rng.normal(size=(2000, 1))
    data = pd.DataFrame(rng.lognormal(0.8 * age, 0.5, (2000, 40))).assign(age=age)
    with pytest.raises(cc.DataError, match="'age' still has 40 neighbours"):
        cc.pc(data, max_tests=200_000)
