"""`news` and `score` over several days, on articles made from each subject's own words and common ones."""

import logging

import numpy as np
import pandas as pd
import pytest
from opencc import OpenCC
from segment_runs import run, status

SUBJECTS = {
    "sport": "球队 联赛 教练 进球 冠军 球员 比赛 主场 决赛 训练 球迷 裁判",
    "money": "股票 银行 基金 利率 投资 债券 证券 汇率 贷款 股东 涨幅 资产",
    "health": "医院 医生 手术 药物 诊断 护理 患者 疗程 病毒 检验 癌症 疫苗",
    "travel": "游客 景点 航班 酒店 门票 导游 线路 假期 机场 签证 海岛 邮轮",
}
COMMON = ["今年", "问题", "国家", "时间", "情况", "发展", "认为", "计划", "地区", "报告"]


def day(number, *subjects, each=40):
    random = np.random.default_rng(number)

    def sentence(subject):
        return "的".join(random.choice([*SUBJECTS[subject].split() * 2, *COMMON], 6)) + "。"

    rows = [(subject, "".join(sentence(subject) for _ in range(6))) for subject in subjects * each]
    table = pd.DataFrame(rows, columns=["subject", "text"])
    return table.assign(id=[f"{number}-{i}" for i in range(len(table))])


def publish(job, table, output, *options):
    table.to_parquet(source := output.parent / "in.parquet")
    return run(job, source, output, "--id", "id", *options)


def numbers(published, table):
    """Each subject's topic."""
    found = published.assignments.merge(table, on="id").groupby("subject").cluster
    assert (found.nunique() == 1).all()
    return found.first().to_dict()


@pytest.mark.parametrize("k", ["3", "2..8"])
def test_a_new_topic_takes_no_number_or_name_from_one_that_ended(tmp_path, caplog, k):
    tables = [
        day(1, "money", "health", "travel"),
        day(2, "money", "sport", "travel"),
        day(3, "money", "sport", "health"),
    ]
    first, second, third = (publish("news", table, tmp_path / "out", "--k", k) for table in tables)
    before = numbers(first, tables[0])
    assert numbers(second, tables[1]) == {"money": before["money"], "travel": before["travel"], "sport": 3}
    assert numbers(third, tables[2]) == {"money": before["money"], "sport": 3, "health": 4}
    assert (second.summary["ended"], third.summary["ended"]) == ([before["health"]], [before["travel"]])
    assert second.clusters.status.tolist() == ["continued", "continued", "new"]
    assert set(second.clusters.name[:2]) < set(first.clusters.name)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_range_makes_room_for_a_new_topic_and_closes_up_after_one(tmp_path):
    days = [("money", "health", "travel"), tuple(SUBJECTS), ("money", "sport")]
    runs = [publish("news", day(i, *each), tmp_path / "out") for i, each in enumerate(days)]
    assert [(each.summary["k"], len(each.summary["ended"])) for each in runs] == [(3, 0), (4, 0), (2, 2)]


def test_names_and_merges_hold_unasked(tmp_path):
    tables = [day(i, *SUBJECTS) for i in range(3)]
    before = numbers(publish("news", tables[0], tmp_path / "out", "--k", 4), tables[0])
    steering = ("--names", f"{before['money']}=Markets", "--merge", f"{before['sport']}+{before['travel']}")
    publish("news", tables[1], tmp_path / "out", "--k", 4, *steering)
    third = publish("news", tables[2], tmp_path / "out", "--k", 4)
    assert numbers(third, tables[2]) == before | dict.fromkeys(
        ["sport", "travel"], min(before["sport"], before["travel"])
    )
    assert third.assignments.query("cluster_name == 'Markets'").cluster.unique() == [before["money"]]


def test_score_says_when_many_articles_fit_no_topic(tmp_path, caplog):
    publish("news", day(1, "money", "health", "travel"), tmp_path / "model", "--k", 3)
    model = ("--model", tmp_path / "model")
    assert (
        publish("score", day(2, "money", "health", "travel"), tmp_path / "usual", *model).summary[
            "unfamiliar"
        ]
        is None
    )
    table = day(3, *SUBJECTS)
    scored = publish("score", table, tmp_path / "new", *model)
    novelty = (
        scored.assignments.merge(table, on="id").groupby(lambda row: table.subject[row] == "sport").novelty
    )
    assert novelty.min()[True] > novelty.max()[False]
    assert scored.summary["unfamiliar"]["articles"] >= 40
    assert set(scored.summary["unfamiliar"]["keywords"][:12]) == set(SUBJECTS["sport"].split())
    assert "球队" not in scored.clusters.keywords.sum()
    assert "Fit no topic" in (scored.folder / "report.html").read_text("utf-8")


def test_copies_of_a_wire_story_count_once(tmp_path):
    table = day(1, "money", "health", "travel")
    wire = "火山喷发，" + day(2, "travel").text[0]
    texts = [f"通讯社{i}电 {wire}（编辑：王{i}）" for i in range(60)]
    copies = pd.DataFrame({"subject": "travel", "text": texts, "id": [f"wire{i}" for i in range(60)]})
    published = publish("news", pd.concat([table, copies]), tmp_path / "out", "--k", 3)
    assert len(set(numbers(published, pd.concat([table, copies])).values())) == 3
    assert published.clusters[["size", "stories"]].to_numpy().tolist() == [[100, 41], [40, 40], [40, 40]]
    assert published.assignments.groupby("story").size().value_counts().to_dict() == {1: 120, 60: 1}
    assert "火山" not in published.clusters.keywords[0].split(", ")[:12]


@pytest.mark.parametrize(("traditional", "keyword"), [(0.3, "球队"), (0.7, "球隊")])
def test_both_scripts_are_one_language_and_keywords_take_the_commoner(tmp_path, traditional, keyword):
    table = day(1, "sport", "money", "health")
    table["text"] = table.text.mask(
        table.index < traditional * len(table), table.text.map(OpenCC("s2tw").convert)
    )
    published = publish("news", table, tmp_path / "out", "--k", 3, "--label", "subject")
    assert published.summary["nmi"] == pytest.approx(1)
    assert keyword in published.clusters.keywords.sum()


def test_several_columns_dates_and_a_filter(tmp_path):
    table = day(1, "sport", "money", "health")
    dates = np.where(table.index % 7, [f"{13 + i % 4}/05/2024" for i in table.index], None)
    table = table.assign(
        title=table.text.where(table.index % 2 == 0), text=table.text.mask(table.index % 2 == 0), at=dates
    )
    options = ("--text", "title,text", "--date", "at", "--where", "subject <> 'health'", "--language", "zh")
    published = publish("news", table, tmp_path / "out", "--k", 2, *options)
    assert (published.summary["rows_clustered"], published.summary["rows_filtered"]) == (80, 40)
    found = published.assignments.merge(table, on="id")
    expected = found.groupby(
        [pd.to_datetime(found["at"], dayfirst=True).dt.strftime("%Y-%m-%d"), "cluster"]
    ).size()
    timeline = pd.read_csv(published.folder / "timeline.csv")
    assert timeline.set_index(["date", "cluster"])["size"].to_dict() == expected.to_dict()
    assert 'lang="zh' in (published.folder / "report.html").read_text("utf-8")


def test_a_few_stray_articles_do_not_end_the_topics(tmp_path, capsys):
    first = publish("news", day(1, *SUBJECTS), tmp_path / "out")
    day(2, "money", each=3).to_parquet(tmp_path / "few.parquet")
    assert status("news", tmp_path / "few.parquet", tmp_path / "out") == 2
    assert "check the input" in capsys.readouterr().err
    assert (tmp_path / "out" / "LATEST").read_text().strip() == first.folder.name
