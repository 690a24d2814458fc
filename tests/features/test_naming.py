from itertools import combinations

import numpy as np
import pytest

from kmeans_spark.features.table.encoding import Category, Number
from kmeans_spark.features.table.naming import names
from kmeans_spark.report.content import Trait


def number(column, values, deviation=1.0, overall=None, fitted=True):
    overall = float(np.mean(values)) if overall is None else overall
    contrasts = [(value - overall) / deviation for value in values]
    return Trait(column=column, overall=overall, values=list(values), contrasts=contrasts, fitted=fitted)


def level(column, name, shares):
    overall = float(np.mean(shares))
    trait = number(column, shares, (overall * (1 - overall)) ** 0.5)
    return Trait(**{**vars(trait), "level": name})


def named(traits, numbers=None, **options):
    encodings = [Number(t.column, 0.0) if t.level is None else Category(t.column, [t.level]) for t in traits]
    encodings = list({each.name: each for each in encodings}.values())
    return names(traits, encodings, numbers or range(len(traits[0].values)), **options)


def phrases(name):
    return set(name.lower().split(", "))


QUADRANTS = [number("AnnualIncome ($)", [90, 90, 30, 30], 30), number("NUM_VISITS", [9, 3, 9, 3], 3)]


def test_names_say_what_is_high_and_low_in_both_languages():
    assert list(map(phrases, named(QUADRANTS))) == [
        {f"{income} annual income", f"{visits} visits"}
        for income in ("high", "low")
        for visits in ("high", "low")
    ]
    chinese = named([number("收入", [90, 30], 30), number("age", [20, 60], 20)], language="zh")
    assert [set(name.split("、")) for name in chinese] == [{"收入高", "age 低"}, {"收入低", "age 高"}]


def test_both_languages_pick_the_same_traits():
    traits = [level("InternetService", "No", [1, 0]), level("Backup", "No internet service", [1, 0])]
    traits += [number("a very long name for the monthly charges", [1.2, -1.2]), number("年龄", [1, -1])]
    assert named(traits)[0] == "High 年龄, no internet service"
    assert named(traits, language="zh")[0] == "年龄高、无 internet service"


def test_a_name_tells_its_segment_from_the_nearest_one():
    """The first two are alike in all that is most striking about them."""
    traits = [number(column, [2, 2, -2, -2], overall=0) for column in ("wine", "meat", "fish")]
    found = named([*traits, number("age", [0.5, -0.5, 0.5, -0.5])])
    assert ["high age" in phrases(name) for name in found] == [True, False, True, False]
    assert ["low age" in phrases(name) for name in found] == [False, True, False, True]


@pytest.mark.parametrize("k", [3, 6, 12])
def test_values_that_differ_severalfold_never_share_a_word(k):
    spend = 100 * 3.0 ** np.arange(k)
    logs = np.log(spend)
    overall = float(np.exp(logs.mean()))
    trait = Trait(column="monetary", overall=overall, values=spend, contrasts=(logs - logs.mean()) / 4)
    found = named([trait], is_rfm=True)
    assert len(set(found)) == k
    assert not any("(" in name for name in found)


@pytest.mark.parametrize("seed", range(10))
def test_names_are_short_distinct_true_and_outlast_small_changes(seed):
    random = np.random.default_rng(seed)
    columns = ["income", "age", "store_visits", "CashAdvance", "tenure", "basket size"]
    means = 50 + 10 * random.normal(size=(len(columns), 3 + seed % 5))
    traits = [number(column, line, 10, overall=50) for column, line in zip(columns, means, strict=True)]
    numbers = [3 * i + 1 for i in range(means.shape[1])]
    found = named(traits, numbers)

    assert len({frozenset(phrases(name)) for name in found}) == len(found)
    assert max(map(len, found)) <= 55
    for name, value in zip(found, means[0], strict=True):
        assert "high income" not in name.lower() or value > 50
        assert "low income" not in name.lower() or value < 50
    for (first, one), (second, other) in combinations(zip(found, means[0], strict=True), 2):
        assert not any("income" in each for each in phrases(first) & phrases(second)) or abs(one - other) <= 8

    means += 0.2 * random.normal(size=means.shape)
    later = [number(column, line, 10, overall=50) for column, line in zip(columns, means, strict=True)]
    assert named(later, numbers, earlier=dict(zip(numbers, found, strict=True))) == found


def test_a_name_outlasts_the_crossing_of_a_limit_but_not_a_real_change():
    earlier = dict(enumerate(named([number("age", [1.45, -1.45])])))
    assert named([number("age", [1.55, -1.55])]) == ["Very high age", "Very low age"]
    assert named([number("age", [1.55, -1.55])], earlier=earlier) == ["High age", "Low age"]
    assert named([number("age", [-1, 1])], earlier=earlier) == ["Low age", "High age"]


def test_levels_are_named_by_how_many_have_them():
    traits = [level("Plan", "Gold, yearly", [0.95, 0.65, 0.0]), level("Plan", "Free", [0.05, 0.35, 1.0])]
    found = named(traits)
    assert found == ["Plan: Gold, yearly", "Plan: mostly Gold, yearly", "Plan: Free"]
    assert named(traits, earlier=dict(enumerate(found))) == found


def test_years_are_early_or_late_and_a_letter_is_an_answer_only_among_answers():
    assert named([number("Year_Birth", [1960, 1980], 10)]) == ["Early year birth", "Late year birth"]
    for levels, expected in (("NY", ["No member", "Member"]), ("XY", ["Member: X", "Member: Y"])):
        traits = [level("member", levels[0], [1, 0]), level("member", levels[1], [0, 1])]
        assert names(traits, [Category("member", list(levels))], [0, 1]) == expected


def test_segments_that_nothing_fitted_tells_apart_take_their_numbers():
    traits = [number("age", [0.01, -0.01]), number("churn", [0, 9], fitted=False)]
    assert named(traits, [2, 7]) == ["Close to average (2)", "Close to average (7)"]


def test_a_segment_with_no_rows_still_has_a_name():
    trait = Trait(column="age", overall=40, values=[60, None, 20], contrasts=[1, 0, -1])
    assert named([trait]) == ["High age", "Close to average", "Low age"]
