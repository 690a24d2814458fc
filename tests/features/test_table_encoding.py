import numpy as np
import pyarrow as pa
import pytest

from kmeans_spark.features.table import drift, encoding, treatment
from kmeans_spark.features.table.column_stats import column_stats
from kmeans_spark.features.table.encoding import Category, Number

RANDOM = np.random.default_rng(0)
SPEND = RANDOM.lognormal(3, 1.5, 2000)


def cells(values):
    return pa.chunked_array([values])


def stats(values):
    return column_stats(pa.table({"x": values}))[0]


def prepared(values, name="x"):
    return treatment.choose(name, stats(values), cells(values), "auto", None)


@pytest.mark.parametrize(
    "name", ["ID", "CUST_ID", "customerID", "Customer No.", "Unnamed: 0", "客户编号", "用户ID"]
)
def test_names_of_ids(name):
    assert treatment.is_named_as_id(name)


@pytest.mark.parametrize("name", ["paid", "Kidhome", "valid", "PhoneService", "price index", "number_of_cds"])
def test_names_of_features(name):
    assert not treatment.is_named_as_id(name)


def test_the_ways_to_type_a_value_are_one_level():
    typed = ["Café", "Café", "CAFE\u0301", "ｃａｆé", "café.", "New  York", "new york", "new york", None]
    category = prepared(typed)
    assert category.levels == ["", "Café", "new york"]
    assert category.codes(cells([*typed, "Oslo"])).tolist() == [1, 1, 1, 1, 1, 2, 2, 2, 0, 3]
    assert treatment.objection("x", stats(["Yes", "yes", "YES"]), 3) == "it is constant"
    assert category.carry(Category("x", ["NEW YORK"]), np.ones((1, 1))).tolist() == [[0], [0], [1]]


def test_the_unit_of_a_skewed_column_does_not_matter():
    assert prepared(SPEND).log_unit
    assert prepared(SPEND).standardize(SPEND) == pytest.approx(
        prepared(SPEND * 1e6).standardize(SPEND * 1e6), abs=1e-6
    )


def test_one_wild_value_does_not_flatten_a_column():
    ages = np.append(RANDOM.normal(40, 10, 1000), 1e9)
    assert prepared(ages).standardize(ages)[:-1].std() > 0.9


def test_a_centre_is_carried_by_its_value_in_the_input():
    before = [prepared(SPEND), Category("plan", ["a", "b"])]
    now = [Category("plan", ["b", "c"]), prepared(SPEND * 2)]
    center = encoding.encode(before, pa.table({"x": [50.0], "plan": ["b"]}))
    expected = encoding.encode(now, pa.table({"plan": ["b"], "x": [50.0]}))
    assert encoding.carry(now, before, center) == pytest.approx(expected)


def test_a_level_in_another_letter_case_is_not_unseen():
    codes = Category("x", ["A", "a", "true"]).codes(cells(["a", "TRUE", "maybe", None]))
    assert codes.tolist() == [1, 2, 3, 3]


def test_drift_is_the_population_stability_index():
    earlier = drift.histogram(Category("x", ["a", "b"]), cells(["a"] * 5000 + ["b"] * 5000))
    expected = 0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5)
    now = cells(["a"] * 8000 + ["b"] * 2000)
    assert drift.stability_index(earlier, now) == pytest.approx(expected, rel=1e-3)


def test_drift_sees_another_unit_and_new_blanks():
    earlier = drift.histogram(Number("x", 0), cells(SPEND[:1000]))
    assert drift.stability_index(earlier, cells(SPEND[1000:])) < 0.1
    assert drift.stability_index(earlier, cells(SPEND * 100)) > 0.25
    assert drift.stability_index(earlier, cells(np.append(SPEND, [np.nan] * 500))) > 0.25


def test_numbered_regions_are_a_category_and_counts_are_not():
    codes = [1.0, 2.0, 3.0, None] * 10
    region = prepared(codes, "SalesRegion")
    assert region.levels == ["", "1", "2", "3"]
    assert region.codes(cells([3.0, 4.0])).tolist() == [3, 4]
    assert isinstance(prepared(codes, "children"), Number)


@pytest.mark.parametrize(
    ("usual", "odd", "missing"),
    [
        (range(18, 80), [-999], [-999]),
        (range(18, 80), [-99, 9999], [-99, 9999]),
        (range(1, 6), [999], [999]),
        ([9, 19, 49, 99], [999], []),
        (range(0, 900, 7), [999], []),
        (range(-900, 900, 7), [-999], []),
    ],
)
def test_codes_for_missing_values_stand_far_from_the_rest(usual, odd, missing):
    assert prepared(np.array([*usual, *odd] * 5, float)).missing == missing


def test_merged_stats_are_those_of_all_rows():
    values = np.append(SPEND + 1e9, [np.nan] * 100)
    merged = stats(values[:70]).merge(stats(values[2050:])).merge(stats(values[70:2050]))
    filled = np.nan_to_num(values, nan=1e9)
    assert merged.spread_with_blanks_at(1e9) == pytest.approx((filled.mean(), filled.std()), rel=1e-8)
