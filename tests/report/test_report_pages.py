import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import sparse

from kmeans_spark import cli
from kmeans_spark.report import content as c
from kmeans_spark.report import runtime, wording
from kmeans_spark.report.pages import render_cards, render_clusters, render_compare
from kmeans_spark.report.projection import MAX_POINTS, plane_for

HOSTILE = "</script><b id=x>\"'\\{{7}}<!--"


def leaf(number, size):
    return {"cluster": number, "size": size, "cost": 10.0, "children": []}


def full_report(text="Spend", rows=600, width=5):
    """Every part of the page, with `text` wherever a user's words can land."""
    generator = np.random.default_rng(0)
    centers, labels = 4 * generator.normal(size=(3, width)), np.arange(rows) % 3
    keywords = {text: 1.0, "比赛": 0.8, "constructor": 0.5}
    fork = {"size": 500, "cost": 50.0, "children": [leaf(0, 300), leaf(2, 200)]}
    return c.ClusterReport(
        run=c.Run(source=text, run_id=text, settings={text: text}, warnings=[text]),
        clusters=[
            c.Cluster(
                number=number,
                name=text,
                size=size,
                silhouette=0.5 - 0.3 * number,
                keywords=keywords,
                examples=[text],
                labels={text: 3, "other": 1},
            )
            for number, size in enumerate([300, 100, 200])
        ],
        profile=[
            c.Trait(column=text, overall=1500, values=[12345.6, 0.25, None], contrasts=[2, -1, float("nan")]),
            c.Trait(
                column="Region", level=text, overall=0.5, values=[0.9, 0.1, 0], contrasts=[0.8, -0.8, -1]
            ),
        ],
        choice=c.Choice(
            reason=text, ks=[1, 2, 3, 4], wssse=[9e4, 5e4, 2e4, 1e4], silhouette=[None, 0.4, 0.6, 0.5]
        ),
        soundness=c.Soundness(wssse=2e4, silhouette=0.6, stability=0.55, nmi=0.7),
        sample=c.Sample(
            rows=centers[labels] + generator.normal(size=(rows, width)),
            clusters=labels,
            centers=centers,
            columns=[text] * width,
        ),
        tree={"size": 600, "cost": 90.0, "children": [fork, leaf(1, 100)]},
        changes=c.Changes(
            previous_run=text,
            note=text,
            moves={(0, 0): 270, (0, 1): 30, (1, 1): 100},
            joined=200,
            left=5,
            previous_sizes={0: 305, 1: 100, 2: 0},
            drift={text: 0.3},
        ),
        accounting=c.Accounting(
            rows_read=607,
            rows_clustered=600,
            rejected={text: 7},
            columns=[c.ColumnTreatment(name=text, used=False, treatment=text)],
            notes=[text],
        ),
    )


def test_page_answers_the_questions_in_order_and_draws_offline(open_page):
    page = open_page(render_clusters(full_report()))

    sections = [section.get_attribute("id") for section in page.locator("section").all()]
    assert sections == ["groups", "changes", "choice", "soundness", "map", "tree", "data"]
    assert page.locator("figure.chart svg").count() == page.locator("figure.chart").count() == 7
    assert page.locator("#map .mark-symbol path").count() == 600 + 3
    assert page.locator("#groups svg").first.locator("text").all_text_contents() == [
        "Spend",
        "比赛",
        "constructor",
    ]
    first_card = page.locator("article").first.inner_text().split()
    assert {"50%", "300", "12,346", "1,500", "90%", "75%"} <= set(first_card)
    assert "Of the 400 customers in both runs, 30 (8%) changed segment" in page.inner_text("#changes")
    assert "Large shift" in page.inner_text("#changes")
    assert "Unstable" in page.inner_text("header")


def segment_report(text="Spend", language="en"):
    """Clusters 0, 4 and 9 of customers, with value, rules, another k and rows left out."""
    rule = c.MeasuredRule(sql=f"`{text}` >= 5 AND recency < 30", precision=0.91, recall=0.64)
    sizes, values = {0: 600, 4: 120, 9: 280}, {0: 0.25, 4: 0.62, 9: 0.13}
    return c.ClusterReport(
        run=c.Run(source="1.csv", run_id="2", language=language),
        clusters=[
            c.Cluster(
                number=n, name=f"{text} {n}", size=size, value_share=values[n], rule=rule, is_new=n == 9
            )
            for n, size in sizes.items()
        ],
        value="monetary",
        profile=[
            # A few large values pull the last average above the overall one, against its contrast.
            c.Trait(column=text, overall=100, values=[40, 390, 110], contrasts=[-0.2, 2, -0.4]),
            c.Trait(column="recency", overall=50, values=[51, 49, 48], contrasts=[0.05, -0.05, -0.1]),
        ],
        choice=c.Choice(reason=""),
        soundness=c.Soundness(wssse=1.0, silhouette=0.3, stability=0.9),
        alternatives=[
            c.Alternative(
                names=[f"{text} 1", f"{text} 2"], overlap={(4, 0): 12, (9, 0): 8, (9, 1): 20, (0, 1): 60}
            )
        ],
        changes=c.Changes(
            previous_run="1",
            moves={(0, 0): 500, (0, 4): 100, (4, 9): 50, (4, 4): 350},
            previous_sizes={0: 600, 4: 390, 7: 10},
            previous_names={7: f"{text} 7"},
            ended=[7],
            refitted=True,
            moved_by_refit=110,
        ),
        accounting=c.Accounting(
            rows_read=1305,
            rows_clustered=1000,
            rejected={text: 5},
            filtered={f"{text}!": 300},
            columns=[
                c.ColumnTreatment(name=text, used=True, treatment=""),
                c.ColumnTreatment(name="recency", used=True, treatment="", derived=True),
            ],
        ),
    )


def news_report(text="Sport", language="en"):
    """Twice the articles of the day before: topic 1 only keeps its share, and topic 2 gains by chance."""
    sizes = {0: 300, 1: 380, 2: 6, 5: 114}
    return c.ClusterReport(
        run=c.Run(source="1.csv", run_id="2", language=language),
        unit="article",
        group="topic",
        clusters=[
            c.Cluster(
                number=n, name=f"{text} {n}", size=size, is_new=n == 5, stories=size - 2, keywords={text: 1.0}
            )
            for n, size in sizes.items()
        ],
        soundness=c.Soundness(wssse=1.0, silhouette=0.12, scale=(0.04, 0.08)),
        changes=c.Changes(
            previous_run="1",
            previous_sizes={0: 80, 1: 190, 2: 2, 3: 128},
            previous_names={3: f"{text} 3"},
            ended=[3],
            joined=800,
            left=400,
        ),
        unfamiliar=c.Unfamiliar(rows=80, keywords={text: 1.0}, examples=[text]),
        timeline=c.Timeline(
            period="day", starts=["2024-05-01", "2024-05-02"], sizes={0: [100, 200], 5: [0, 114]}, undated=3
        ),
        stories=[c.Story(text=text, copies=25, cluster=5)],
        accounting=c.Accounting(rows_read=800, rows_clustered=800),
    )


def cells(page, selector):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"{selector} tr").all()[1:]]


def test_segments_lead_with_value_and_give_rules_and_alternatives(open_page):
    page = open_page(render_clusters(segment_report()))

    assert page.inner_text("h1") == "12% of customers, 62% of revenue"
    assert "Spend 4" in page.inner_text(".subtitle")
    assert cells(page, "#rules")[0][1:] == ["`Spend` >= 5 AND recency < 30", "91%", "64%"]
    assert "not in the input: recency." in page.inner_text("#rules")
    # 0.6 x 0.2² + 0.12 x 2² + 0.28 x 0.4²
    assert page.locator("#separations .bar b").all_inner_texts() == ["55%", "0.5%"]
    assert [line[1] for line in cells(page, "#data .panel:last-child")] == ["Used", "Used, to little effect"]
    assert page.inner_text("#alternatives .origin >> nth=0").split() == ["Spend", "2", "0", "9", "80%"]
    assert "1,000 were used. 300 were left out on purpose. 5 could not be used" in page.inner_text("#data")
    assert page.inner_text(".tile:last-child b") == "5"


def test_heat_map_is_deeper_where_the_figure_shown_is_further(open_page):
    page = open_page(render_clusters(segment_report()))
    read = "cells => cells.map(cell => getComputedStyle(cell).backgroundColor.match(/[\\d.]+/g).map(Number))"
    low, high, little, *pale = page.eval_on_selector_all(".profile td[style]", read)

    assert high[3] > low[3] > little[3] > 0
    assert high[:3] == little[:3] != low[:3]
    assert max(each[3] for each in pale) < high[3] / 5


def test_moves_are_split_by_cause_and_not_counted_under_another_k(open_page):
    report = segment_report()
    page = open_page(render_clusters(report))
    assert "40 moved by behaving differently, and 110 only because a boundary" in page.inner_text("#changes")
    assert "4% by behaviour" in page.inner_text("header")

    for change in ({"regrouped": True}, {"previous_sizes": {0: 600, 4: 400}}):
        page = open_page(render_clusters(replace(report, changes=replace(report.changes, **change))))
        assert "changed segment" not in page.inner_text("body").lower()
        assert "Where the earlier segments went" in page.inner_text("#changes")


def test_news_opens_with_what_is_new_growing_and_gone(open_page):
    page = open_page(render_clusters(news_report()))

    assert page.locator("section").first.get_attribute("id") == "new"
    assert [" ".join(text.split()) for text in page.locator("#new .cards .panel").all_inner_texts()] == [
        "New 5 Sport 5 14%",
        "Growing 0 Sport 0 20% → 38%",
        "Gone 3 Sport 3 32% → 0%",
    ]
    assert "80 articles (10%)" in page.inner_text("#unfamiliar")
    assert [line[2] for line in cells(page, "#timeline")] == ["200 2024-05-02", "0", "0", "114 2024-05-02"]
    assert cells(page, "#stories")[0][1] == "25"
    assert "Distinct" in page.inner_text("header")
    assert "New since then" not in page.inner_text("#changes")


@pytest.mark.parametrize("make", [segment_report, news_report, full_report])
def test_a_chinese_page_has_no_english_sentence(open_page, make):
    report = make("会员")
    page = open_page(render_clusters(replace(report, run=replace(report.run, language="zh"))))
    words = set(re.findall("[A-Za-z]{2,}", page.inner_text("body")))
    ours = "Spark SQL SELECT AND export toSQL rejected kmeans spark WSSSE NMI PSI novelty"
    assert words <= {*ours.split(), "csv", "recency", "Region", "other", "constructor"}
    assert page.get_attribute("html", "lang") == "zh"


@pytest.mark.parametrize("make", [segment_report, news_report])
def test_hostile_text_stays_text_in_rules_news_and_notebooks(open_page, make):
    for render in (render_clusters, render_cards):
        page = open_page(render(make(HOSTILE)), width=380)
        assert page.locator("#x").count() == 0
        assert HOSTILE in page.inner_text("article >> nth=0")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_notebook_cards_run_no_script_and_style_only_themselves(open_page):
    fragment = render_cards(segment_report())
    page = open_page(f"<meta charset=utf-8><p class='panel'>outside</p>{fragment}")
    assert "<script" not in fragment
    assert page.locator("article code").count() == 3
    padding = "panels => panels.map(panel => getComputedStyle(panel).paddingLeft)"
    assert page.eval_on_selector_all(".panel", padding) == ["0px", "20px", "20px", "20px"]


def test_hostile_cells_stay_text(open_page):
    page = open_page(render_clusters(full_report(HOSTILE, width=2)))

    assert page.locator("#x").count() == 0
    assert wording.file_name(HOSTILE) in page.title()
    for place in ("header", "article >> nth=0", "#choice", "#changes", "#data", "footer"):
        assert HOSTILE in page.inner_text(place)
    for chart in ("#map svg", "#tree svg"):
        assert HOSTILE in page.text_content(chart)
    assert HOSTILE[:15] in page.text_content("#groups svg")


def test_page_fits_a_phone_even_with_unbroken_names(open_page):
    page = open_page(render_clusters(full_report("W" * 300)), width=380)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_absent_parts_are_left_off(open_page):
    report = c.ClusterReport(
        run=c.Run(source="new.csv", run_id="1"),
        clusters=[c.Cluster(number=0, name="All", size=1)],
        soundness=c.Soundness(wssse=0.0, silhouette=None),
        accounting=c.Accounting(rows_read=1, rows_clustered=1),
    )
    page = open_page(render_clusters(report))
    assert page.inner_text("h1") == "1 customer in 1 segment"
    assert page.locator("section").count() == 3


def test_size_does_not_grow_with_the_rows():
    small, large = (len(render_clusters(full_report(rows=rows))) for rows in (MAX_POINTS, 100 * MAX_POINTS))
    assert large == pytest.approx(small, rel=0.002)


def test_compare_says_who_wins_either_way(open_page):
    ours = c.Contender(engine="kmeans-spark", algorithm="kmeans", k=3, seconds=2, wssse=90, silhouette=0.5)
    theirs = replace(ours, engine="MLlib", seconds=10, wssse=100)
    behind = [
        replace(ours, algorithm="bisecting", seconds=20, wssse=120),
        replace(theirs, algorithm="bisecting"),
    ]
    report = full_report(HOSTILE)
    contenders = [ours, theirs, *behind]
    page = open_page(
        render_compare(
            c.CompareReport(
                run=report.run,
                k=3,
                reason=HOSTILE,
                seeds=3,
                contenders=contenders,
                accounting=report.accounting,
            )
        )
    )
    assert page.locator(".tile b").all_inner_texts() == [
        "5.0x faster",
        "10% lower",
        "2.0x slower",
        "20% higher",
    ]
    assert page.locator("#x").count() == 0


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_map_keeps_the_distances_between_few_centres(k, kind):
    rows = np.random.default_rng(1).normal(size=(50, 20))
    plane = plane_for(kind(rows), rows[:k])
    placed = plane.place(kind(rows))

    assert np.linalg.norm(placed[:k] - placed[0], axis=1) == pytest.approx(
        np.linalg.norm(rows[:k] - rows[0], axis=1), rel=1e-4
    )
    assert placed.std(axis=0).min() > 0.5


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1e-5, "<0.1%"), (0.004, "0.4%"), (0.996, "99.6%"), (0.99999, ">99.9%"), (1, "100%")],
)
def test_percent_never_rounds_to_none_or_all(share, text):
    assert wording.percent(share) == text


@pytest.mark.parametrize(
    ("line", "flag", "texts"),
    [
        ([0.506, 0.00583, 1], False, ["0.51", "0.01", "1.00"]),
        ([2283.3, 665.2, 15898], False, ["2,283", "665", "15,898"]),
        ([1968.8, 1978.2, 1964], False, ["1969", "1978", "1964"]),
        ([1e-17, -1.234, -0.001], False, ["0.00", "-1.23", "0.00"]),
        ([0.149, 0.3, None], True, ["15%", "30%", "–"]),
    ],
)
def test_figures_of_a_line_are_written_alike(line, flag, texts):
    trait = c.Trait(column="a", overall=line[0], values=line[1:], contrasts=[0, 0], flag=flag)
    assert [wording.trait_figure(trait, value) for value in line] == texts


def test_map_axes_name_the_columns_that_lead_them():
    centers = np.array([[9, -8, 0], [-9, 8, 0], [0, 0, 3], [0, 0, -3]], float)
    titles = plane_for(centers, centers, ["spend", "idle", "age"]).titles
    assert titles == ["← higher idle   ·   higher spend →", "higher age →"]


def test_vega_script_is_the_same_where_it_cannot_be_kept(tmp_path, monkeypatch):
    usual = runtime.vega_script()
    (tmp_path / "file").touch()
    monkeypatch.setattr(runtime, "cache_folders", lambda: [tmp_path / "file" / "cache"])
    assert runtime._bundle.__wrapped__() == usual


def test_image_page_shows_every_picture(open_page, tmp_path):
    file = tmp_path / "<b id=x>.png"
    Image.radial_gradient("L").save(file)
    assert cli.main(["image", str(file), "--output", str(tmp_path), "--k", "2..3", "--run-id", "a"]) == 0

    page = open_page((tmp_path / "a" / "report.html").read_text(encoding="utf-8"))
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [256] * 5
    assert page.locator(".swatches li").count() == 2 + 3
    assert file.name in page.inner_text("header")
