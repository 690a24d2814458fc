from kmeans_spark.features.table.encoding import Number
from kmeans_spark.pipelines.customers import naming
from kmeans_spark.report.content import Trait


def trait(column, contrasts, level=None, values=None):
    values = values or [10 + contrast for contrast in contrasts]
    overall = 10 if max(values) > 1 else 0.5
    return Trait(column=column, level=level, overall=overall, values=values, contrasts=contrasts)


def phrases(*traits, encodings=()):
    return naming.phrases(traits, encodings, is_rfm=False)


def test_names_say_what_stands_out():
    found = phrases(
        trait("AnnualIncome (k$)", [2, -0.1, 0.1]),
        trait("SPEND_SCORE", [-1, 1, 0]),
        trait("Plan", [-0.9, 0.9, 0], level="Gold", values=[0.05, 0.95, 0.5]),
    )
    assert naming.names(found) == [
        "Very high annual income, low spend score",
        "High spend score, plan: Gold",
        "Close to average",
    ]


def test_a_flag_is_named_by_its_column():
    found = phrases(trait("mortgage", [1, -1], values=[1, 0]), encodings=[Number("mortgage", 0, flag=[0, 1])])
    assert naming.names(found) == ["Mortgage", "No mortgage"]


def test_segments_never_share_a_name():
    alike = [trait("age", [1, 1]), trait("income", [0.9, 0.9])]
    assert naming.names(phrases(*alike)) == ["High age, high income (0)", "High age, high income (1)"]
    assert naming.names(phrases(*alike, trait("debt", [0.5, -0.5])))[1] == "High age, high income, low debt"


def test_a_name_stays_only_while_it_is_true():
    found = phrases(trait("age", [0.9, -1]), trait("income", [1, -0.9]))
    names = naming.kept_where_true(
        ["High age, high income", "Low age, high income"], naming.names(found), found
    )
    assert names == ["High age, high income", "Low age, low income"]
