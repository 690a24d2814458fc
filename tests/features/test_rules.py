import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import f1_score, precision_score, recall_score
from sklearn.tree import DecisionTreeClassifier

from kmeans_spark.features.table.conditions import Condition, Group, Rule
from kmeans_spark.features.table.encoding import Category, Number
from kmeans_spark.features.table.rules import MOST_CONDITIONS, RuleCounts, find_rules

LEVELS = ["", "it's", "a\\b", "${x}", "金卡"]
ENCODINGS = [
    Number("order", 30.0),
    Number("a.b `c`", 0.001),
    Category("${plan}", LEVELS),
    Category("Region", ["", "1", "2", "3"], is_numbered=True),
    Number("vip", 0.0, flag=[0.0, 1.0]),
]


def awkward_table(rows=1500):
    random = np.random.default_rng(0)
    columns = [
        random.integers(0, 60, rows).astype(float),
        random.normal(0.001, 0.001, rows),
        random.choice([*LEVELS[1:], "IT'S"], rows),
        random.integers(1, 4, rows).astype(float),
        random.integers(0, 2, rows).astype(float),
    ]
    cells = [pa.array(column, mask=random.random(rows) < 0.1) for column in columns]
    return pa.table(cells, names=[each.name for each in ENCODINGS])


def numbers_table(rows):
    table = pa.table({f"x{i}": column for i, column in enumerate(rows.T)})
    return table, [Number(name, 0.0) for name in table.column_names]


def test_a_box_is_found_with_round_thresholds():
    rows = np.random.default_rng(0).uniform(0, 1000, (5000, 6))
    clusters = np.where((rows[:, 1] >= 250) & (rows[:, 1] < 700) & (rows[:, 4] < 300), 7, 2)
    rules = find_rules(*numbers_table(rows), clusters, [7, 2, 5])
    assert [rule.sql() for rule in rules] == [
        "x1 >= 250 AND x1 < 700 AND x4 < 300",
        "x1 >= 700 OR x1 < 250 OR x4 >= 300",
        "FALSE",
    ]


def test_a_segment_of_a_few_rows_in_many_gets_its_rule():
    rows = np.random.default_rng(0).normal(size=(100_000, 3))
    rows[:12, 2] += 100
    table, encodings = numbers_table(rows)
    rule = find_rules(table, encodings, (rows[:, 2] > 50).astype(int), [0, 1])[1]
    assert np.flatnonzero(rule.mask(table)).tolist() == list(range(12))


@pytest.mark.parametrize(("width", "k"), [(2, 5), (4, 4), (12, 6), (50, 3)])
def test_rules_are_as_faithful_as_trees_of_their_size_on_other_rows(width, k):
    random = np.random.default_rng(width)
    rows = random.normal(size=(8000, min(width, 4))) @ random.normal(size=(min(width, 4), width))
    rows += random.normal(size=rows.shape) / 2
    clusters = KMeans(k, n_init=1, random_state=0).fit_predict(rows)
    rules = find_rules(*numbers_table(rows[:4000]), clusters[:4000], range(k))
    ours, theirs = [], []
    for number, rule in enumerate(rules):
        assert len(rule.conditions()) <= MOST_CONDITIONS
        members = clusters == number
        tree = DecisionTreeClassifier(max_leaf_nodes=len(rule.conditions()) + 1, random_state=0)
        theirs.append(f1_score(members[4000:], tree.fit(rows[:4000], members[:4000]).predict(rows[4000:])))
        ours.append(f1_score(members[4000:], rule.mask(numbers_table(rows[4000:])[0])))
    assert np.mean(ours) >= np.mean(theirs)


def test_spark_picks_the_rows_that_the_mask_does(spark):
    table = awkward_table()
    frame = table.to_pandas()
    clusters = np.select(
        [
            frame["${plan}"].isin(["it's", "IT'S", None]) & (frame["order"].fillna(30) >= 20),
            frame["${plan}"].isin(["${x}", "a\\b"]) & (frame["Region"] != 2),
            (frame["a.b `c`"].fillna(0.001) < 0.0015) & (frame["vip"] != 1),
        ],
        [0, 1, 4],
        9,
    )
    rules = find_rules(table, ENCODINGS, clusters, [0, 1, 4, 9])
    assert rules[0].mask(table).tolist() == (clusters == 0).tolist()
    assert {each.column for rule in rules for each in rule.conditions()} == set(table.column_names)
    rules += [Condition("Region", "IN", (), True), Condition("${plan}", "NOT IN", ()), Group("AND", ())]
    rules = [Rule.from_json(json.loads(json.dumps(rule.to_json()))) for rule in rules]

    rows = spark.createDataFrame(list(zip(*table.to_pydict().values(), strict=True)), table.column_names)
    met = np.array(rows.selectExpr(*(f"({rule.sql()}) IS TRUE" for rule in rules)).collect())
    assert met.T.tolist() == [rule.mask(table).tolist() for rule in rules]


def test_every_keyword_can_name_a_column(spark):
    words = [row[0].lower() for row in spark.sql("SELECT * FROM sql_keywords()").collect()]
    rule = Group("AND", tuple(Condition(word, "IN", (5.0,)) for word in words))
    frame = spark.range(1).selectExpr(*(f"5 AS `{word}`" for word in words))
    assert all(frame.selectExpr(*(part.sql() for part in rule.parts)).first())


def test_a_column_can_be_read_by_an_expression():
    rule = Condition("total", "<", (1250.0,), takes_blanks=True)
    assert rule.sql({"total": "f(total)"}) == "coalesce(f(total) < 1250, TRUE)"


def test_counts_of_batches_merge_into_precision_and_recall():
    table = awkward_table()
    clusters = np.where(pd.Series(table["order"]).fillna(0) + np.arange(len(table)) % 30 > 45, 3, 8)
    rules = find_rules(table, ENCODINGS, clusters, [3, 8, 9])
    first, second = (RuleCounts.of(rules, [3, 8, 9], table[at], clusters[at]) for at in np.s_[:400, 400:])
    counts = first.merge(second)
    pairs = [(clusters == number, rule.mask(table)) for number, rule in zip([3, 8], rules, strict=False)]
    assert counts.precision == [*(pytest.approx(precision_score(*pair)) for pair in pairs), None]
    assert counts.recall == [*(pytest.approx(recall_score(*pair)) for pair in pairs), None]


def test_one_segment_or_nothing_to_split_on():
    table, encodings = numbers_table(np.ones((6, 2)))
    assert find_rules(table, encodings, np.zeros(6, int), [0])[0].sql() == "TRUE"
    assert find_rules(table, encodings, np.arange(6) % 2, [0, 1])[0].sql() == "TRUE"
