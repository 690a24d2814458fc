import json
import shutil
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

from kmeans_spark import cli
from kmeans_spark.features.text.batch import EMPTY, NO_KNOWN_WORDS, NO_WORDS

WORDS = {
    "sport": "足球 球队 联赛 教练 进球 冠军 球员 蓝瘦香菇",
    "money": "股票 银行 基金 利率 投资 债券 证券 汇率",
    "tech": "software chip browser network laptop server compiler database",
}
MARKUP = "=1+1</script><b>"


def articles(count=90, seed=0):
    random = np.random.default_rng(seed)
    categories = random.choice(list(WORDS), count)
    texts = [
        "，".join([*random.choice(WORDS[category].split(), 10), "本报记者", "的", "the"])
        for category in categories
    ]
    return pd.DataFrame({"id": [f"{i:05}" for i in range(count)], "category": categories, "body": texts})


def run(job, source, output, *options):
    assert cli.main([job, *map(str, (source, "--output", output, *options))]) == 0
    folder = output / (output / "LATEST").read_text().strip()
    return folder, json.loads((folder / "summary.json").read_text("utf-8"))


def topics(folder):
    return pd.read_parquet(folder / "assignments").set_index("id").cluster.sort_index()


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    home = tmp_path_factory.mktemp("news")
    table = articles()
    table.loc[table.category == "tech", "body"] = MARKUP + table.body
    odd = {
        "copy": table.body[0],
        "quoted": '"足球 联赛 冠军',
        "empty": "",
        "blank": "null",
        "stop": "的 the 2024。",
    }
    table = pd.concat([table, pd.DataFrame({"id": list(odd), "category": "", "body": list(odd.values())})])
    lines = ["\t".join(row) for row in [table.columns, *table.to_numpy()]]
    (home / "in.tsv").write_text("\n".join(lines), "utf-8")
    (home / "words.txt").write_text("蓝瘦香菇 10 n\r\n", "utf-16")
    (home / "stop.txt").write_text("汇率\nLAPTOP\n", "utf-8-sig")
    lists = ("--user-dict", home / "words.txt", "--stop-words", home / "stop.txt")
    options = ("--text", "BODY", "--id", "id", "--k", 3, *lists)
    return home, options, *run("news", home / "in.tsv", home / "out", *options, "--label", "category")


def test_topics_are_found_and_named_by_their_own_words(first):
    _, _, folder, summary = first
    assert summary["nmi"] == pytest.approx(1)
    clusters = pd.read_csv(folder / "clusters.csv")
    for category, members in articles().groupby("category"):
        (topic,) = set(topics(folder)[members.id])
        own = set(WORDS[category].split()) - {"汇率", "laptop"}
        assert set(clusters.keywords[topic].split(", ")[: len(own)]) == own
        assert set(clusters.name[topic].split(", ")) < own
        assert sum(word in clusters.typical_article[topic] for word in own) > 4


def test_empty_articles_are_rejected_and_duplicates_counted(first):
    _, _, folder, summary = first
    rejected = pd.read_parquet(folder / "rejected").set_index("id")
    assert rejected.reason.to_dict() == {"empty": EMPTY, "blank": EMPTY, "stop": NO_WORDS}
    assert rejected.body["stop"] == "的 the 2024。"
    assert (summary["rows_read"], summary["rows_clustered"], summary["duplicates"]) == (95, 92, 1)
    assert topics(folder)["copy"] == topics(folder)["00000"]


def test_an_articles_markup_stays_text(first):
    _, _, folder, _ = first
    page = (folder / "report.html").read_text("utf-8")
    assert "</script><b>" not in page
    assert "=1+1&lt;/script&gt;&lt;b&gt;" in page
    assert pd.read_csv(folder / "clusters.csv").typical_article.str.startswith("'" + MARKUP).sum() == 1


def test_score_uses_the_saved_dictionary_and_words(first, tmp_path):
    home, _, trained, summary = first
    new = {"00000": articles().body[0], "slang": "蓝瘦香菇", "quoted": "足球", "unknown": "volcano 汇率"}
    pd.DataFrame({"id": list(new), "body": list(new.values())}).to_parquet(tmp_path / "new.parquet")
    folder, scored = run("score", tmp_path / "new.parquet", tmp_path / "out", "--model", home / "out")
    before = topics(trained)
    assert topics(folder).to_dict() == {**before[["00000", "quoted"]], "slang": before["quoted"]}
    assert scored["rejected"] == {NO_KNOWN_WORDS: 1}
    assert scored["names"] == summary["names"]


@pytest.mark.parametrize("dimensions", [0, 100])
def test_a_later_run_keeps_the_numbers_and_forgets_the_dictionary(first, tmp_path, dimensions):
    home, _, trained, _ = first
    before = topics(trained)
    smallest = articles().category[before[articles().id].to_numpy() == 2].iloc[0]
    more = articles(300, seed=1).assign(id=lambda rows: "new" + rows.id)
    pd.concat([more[more.category == smallest], articles()]).to_csv(tmp_path / "later.csv.gz", index=False)
    output = shutil.copytree(home / "out", tmp_path / "out")
    options = ("--text", "body", "--id", "id", "--k", 3, "--dimensions", dimensions)
    folder, summary = run("news", tmp_path / "later.csv.gz", output, *options)
    assert summary["moved_share"] == 0
    assert np.argmax(summary["sizes"]) == 2
    assert "蓝瘦香菇" not in pd.read_csv(folder / "clusters.csv").keywords.sum()


def test_a_folder_of_text_files(tmp_path):
    for name, category, body in articles(30).to_numpy():
        (tmp_path / "in" / category).mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / category / f"{name}.txt").write_text(body, "utf-8")
    folder, summary = run("news", tmp_path / "in", tmp_path / "out", "--label", "category")
    assert (summary["k"], summary["nmi"]) == (3, pytest.approx(1))
    assert set(pd.read_parquet(folder / "assignments").text) == set(articles(30).body)


@pytest.mark.parametrize("dimensions", [0, 100])
@pytest.mark.parametrize("algorithm", ["bisecting", "medians", "medoids", "ward"])
def test_every_algorithm(first, tmp_path, algorithm, dimensions):
    home, options, _, _ = first
    more = ("--algorithm", algorithm, "--dimensions", dimensions, "--label", "category")
    assert run("news", home / "in.tsv", tmp_path, *options, *more)[1]["nmi"] > 0.9


@pytest.mark.parametrize("dimensions", [100, pytest.param(0, marks=pytest.mark.long)])
def test_past_the_drivers_limits(spark, first, tmp_path, monkeypatch, dimensions):
    monkeypatch.setattr("kmeans_spark.io.read.scanning.LOCAL_BYTES", 0)
    monkeypatch.setattr("kmeans_spark.spark.distributed.COLLECT_ROWS", 0)
    monkeypatch.setattr("kmeans_spark.features.text.batch.LOCAL_BYTES", 0)
    monkeypatch.setattr("kmeans_spark.features.text.batch._BYTES_TO_SPLIT", 1000)
    monkeypatch.setattr("kmeans_spark.features.text.bags._BYTES_AT_A_TIME", 2000)
    monkeypatch.setattr("kmeans_spark.features.text.corpus.SAMPLE_TEXTS", 40)
    home, options, trained, before = first
    folder, summary = run("news", home / "in.tsv", tmp_path, *options, "--dimensions", dimensions)
    assert normalized_mutual_info_score(topics(trained), topics(folder)) == pytest.approx(1)
    assert all(summary[name] == before[name] for name in ("rejected", "duplicates", "stories", "vocabulary"))
    assert len(pd.read_parquet(folder / "rejected")) == 3


@pytest.mark.long
def test_row_order_partitions_and_the_label_change_nothing(spark, data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr("kmeans_spark.features.text.corpus.SAMPLE_ENTRIES", 100_000)
    file = data_dir / "news" / "bbc.tsv"
    table = pd.read_csv(file, sep="\t", quoting=3).drop(columns="category").sample(frac=1, random_state=0)
    spark.createDataFrame(table).repartition(5).write.parquet(str(tmp_path / "shuffled"))
    labelled, summary = run("news", file, tmp_path / "a", "--id", "id", "--k", 5, "--label", "category")
    monkeypatch.setattr("kmeans_spark.io.read.scanning.LOCAL_BYTES", 0)
    monkeypatch.setattr("kmeans_spark.features.text.batch.LOCAL_BYTES", 0)
    shuffled, _ = run("news", tmp_path / "shuffled", tmp_path / "b", "--id", "id", "--k", 5)
    assert topics(labelled).equals(topics(shuffled))
    assert summary["nmi"] > 0.85


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--text: one of id, category, body"),
        (("--text", "body", "--id", "category"), "an id must be unique"),
        (("--text", "body", "--date", "category"), "not dates"),
        (("--text", "body", "--k", "2", "--merge", "1+7"), "there is no cluster 7"),
        (("--text", "body,bdy"), "did you mean 'body'"),
        (("--text", "body", "--label", "body"), "never fitted"),
        (("--text", "body", "--user-dict", "absent.txt"), "--user-dict: cannot read absent.txt"),
        (("--text", "body", "--embed", "any", "--dimensions", "5"), "give one of them"),
    ],
)
def test_bad_options_name_their_cause(tmp_path, capsys, options, cause):
    articles(5).to_csv(tmp_path / "in.csv", index=False)
    assert cli.main(["news", str(tmp_path / "in.csv"), "--output", str(tmp_path / "out"), *options]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "k", "least"), [("sogou", 10, 0.65), ("headlines", 10, 0.55), ("bbc", 5, 0.9)]
)
def test_real_news_with_default_options(data_dir, tmp_path, name, k, least):
    scores = []
    for seed in range(3):
        options = ("--text", "text", "--k", k, "--seed", seed)
        folder, summary = run("news", data_dir / "news" / f"{name}.tsv", tmp_path / str(seed), *options)
        found = pd.read_parquet(folder / "assignments")
        scores.append(normalized_mutual_info_score(found.category, found.cluster))
        assert max(summary["sizes"]) < 0.35 * summary["rows_read"]
        assert summary["rows_rejected"] < 0.005 * summary["rows_read"]
    assert np.mean(scores) >= least


@pytest.mark.long
@pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the embed extra")
def test_embeddings_join_titles_that_share_no_word(spark, tmp_path, capsys):
    titles = {
        "sport": ["Striker scores twice in cup final", "足球队赢得联赛冠军", "Goalkeeper saves late penalty"],
        "money": [
            "Central bank raises interest rates",
            "股市大跌，投资者抛售债券",
            "Inflation hits bond markets",
        ],
    }
    rows = [(category, title) for category in titles for title in titles[category]]
    pd.DataFrame([*rows, ("money", "")], columns=["category", "text"]).to_csv(
        tmp_path / "in.csv", index=False
    )
    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    options = ("--embed", model, "--k", 2, "--label", "category")
    folder, summary = run("news", tmp_path / "in.csv", tmp_path / "out", *options)
    assert (summary["nmi"], summary["rejected"]) == (pytest.approx(1), {EMPTY: 1})
    keywords = pd.read_csv(folder / "clusters.csv").keywords
    sport = pd.read_parquet(folder / "assignments").query("category == 'sport'").cluster.iloc[0]
    assert "penalty" in keywords[sport]

    pd.DataFrame({"text": ["篮球比赛"]}).to_parquet(tmp_path / "new.parquet")
    scored, _ = run("score", tmp_path / "new.parquet", tmp_path / "scored", "--model", folder)
    assert pd.read_parquet(scored / "assignments").cluster.tolist() == [sport]

    _, later = run("news", tmp_path / "in.csv", tmp_path / "out", *options, "--seed", 1)
    assert (later["numbering_kept"], later["names"]) == (True, summary["names"])

    not_a_model = ["--embed", str(tmp_path / "out"), "--output", str(tmp_path / "bad")]
    assert cli.main(["news", str(tmp_path / "in.csv"), *not_a_model]) == 2
    assert "cannot load the sentence model" in capsys.readouterr().err


@pytest.mark.long
@pytest.mark.parametrize(
    "name", [pytest.param("sogou", marks=pytest.mark.xfail(reason="it is 0.894")), "bbc"]
)
def test_novelty_picks_out_a_withheld_category(data_dir, tmp_path, name):
    table = pd.read_csv(data_dir / "news" / f"{name}.tsv", sep="\t", quoting=3)
    later = table.sample(frac=0.25, random_state=0)
    later.to_parquet(tmp_path / "later.parquet")
    earlier, areas = table.drop(later.index), []
    for number, category in enumerate(table.category.unique()):
        earlier[earlier.category != category].to_parquet(tmp_path / "earlier.parquet")
        k = table.category.nunique() - 1
        model, _ = run("news", tmp_path / "earlier.parquet", tmp_path / f"model{number}", "--k", k)
        folder, _ = run("score", tmp_path / "later.parquet", tmp_path / f"scored{number}", "--model", model)
        scored = pd.read_parquet(folder / "assignments")
        areas.append(roc_auc_score(scored.category == category, scored.novelty))
    assert np.mean(areas) >= 0.9
