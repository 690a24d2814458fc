import numpy as np
import pyarrow as pa
import pytest

from kmeans_spark.features import drift, encoding, treatment
from kmeans_spark.features.table.encoding import Category, Number

RANDOM = np.random.default_rng(0)
SPEND = RANDOM.lognormal(3, 1.5, 2000)


def cells(values):
    return pa.chunked_array([values])


def prepared(values):
    number = treatment.choose("x", cells(values), "auto")
    tamed = number.tame(values)
    return treatment.scaled(number, tamed.mean(), tamed.std(), "auto")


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
    category = treatment.choose("x", cells(typed), "auto")
    assert category.levels == ["", "Café", "new york"]
    assert category.codes(cells([*typed, "Oslo"])).tolist() == [1, 1, 1, 1, 1, 2, 2, 2, 0, 3]
    assert treatment.objection(cells(["Yes", "yes", "YES"])) == "it is constant"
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
    codes = cells([1.0, 2.0, 3.0, None] * 10)
    region = treatment.choose("SalesRegion", codes, "auto")
    assert region.levels == ["", "1", "2", "3"]
    assert region.codes(cells([3.0, 4.0])).tolist() == [3, 4]
    assert isinstance(treatment.choose("children", codes, "auto"), Number)
