import numpy as np
import pytest
from scipy import sparse

from kmeans_spark.features.text.chinese import in_traditional
from kmeans_spark.features.text.keywords import keywords, names


def test_keywords_are_common_in_their_topic_and_rare_elsewhere():
    totals = sparse.csr_matrix([[50.0, 20, 1, 0, 9], [50, 1, 0, 29, 20], [0, 0, 0, 0, 0]])
    found = keywords(["said", "goal", "offside", "bank", "year"], totals, [[], [], []])
    assert [list(words)[:1] for words in found] == [["goal"], ["bank"], []]
    assert found[0]["goal"] == 1 > found[0]["offside"]
    assert "year" not in found[0] and "said" not in found[1]


def test_a_single_topic_has_its_commonest_words():
    assert keywords(["bank", "goal"], sparse.csr_matrix([[1.0, 4]]), [[]]) == [{"goal": 1, "bank": 0.25}]


def test_names_skip_variants_and_differ():
    words = [
        ["game", "games", "console", "sony", "xbox"],
        ["game", "console", "sony", "nintendo"],
        ["游戏", "游戏机", "玩家"],
        [],
    ]
    assert names(dict(enumerate(words)), {}) == [
        "game, console, sony",
        "game, console, sony, nintendo",
        "游戏, 玩家",
        "topic 3",
    ]
    assert names({4: words[1], 7: words[0]}, {7: "game, console, sony"})[0] == "game, console, sony, nintendo"


CHINESE = ["球队", "教练", "联赛", "主场", "球迷", "进球", "比分", "对手", "防守", "前锋", "后卫", "赛季"]
ENGLISH = [
    "striker",
    "coach",
    "league",
    "stadium",
    "supporters",
    "goal",
    "score",
    "rivals",
    "defence",
    "keeper",
    "season",
    "transfer",
]


def printable(words, texts):
    return set(keywords(words, sparse.csr_matrix(np.ones((1, len(words)))), [texts])[0])


@pytest.mark.parametrize(
    ("page", "furniture"),
    [
        ("海峡晚报讯 {}", "海峡 晚报"),
        ("远东社福州５月８日专稿（特派员 林一）{}", "远东 福州 专稿 特派员"),
        ("看點：{}【多图】", "看点 多图"),
        ("{} 校对：周明", "校对 周明"),
        ("{}未经本站书面许可，不得转载。", "本站 书面 许可 转载"),
        ("{}观众有{n}万人次。", "万人次"),
        ("OSLO (Newswire) - {}", "oslo newswire"),
        ("By Kari Berg\n{}", "kari berg"),
        ("Watch: {} Subscribe to our newsletter for more.", "watch subscribe newsletter"),
    ],
)
def test_page_furniture_is_known_by_its_place(page, furniture):
    random = np.random.default_rng(0)
    words, joint, stop = (ENGLISH, " and the ", ". ") if page.isascii() else (CHINESE, "的", "。")
    bodies = ["".join(joint.join(random.choice(words, 9)) + stop for _ in range(4)) for _ in range(20)]
    texts = [page.format(body, n=n) for n, body in enumerate(bodies)]
    assert printable([*words, *furniture.split()], texts) == set(words)


def test_a_headlines_parts_and_text_that_is_already_split_are_prose():
    random = np.random.default_rng(0)
    for length in (3, 80):
        texts = ["快报：" + " ".join(random.choice(CHINESE, length)) for _ in range(40)]
        assert printable([*CHINESE, "快报"], texts) == set(CHINESE)


def test_a_broken_word_is_left_out_and_a_compound_is_not():
    kinds = [first + "型" for first in "大小中新轻重微巨典类车模"]
    words = ["基金", "型基金", "教练", "主教练", *kinds]
    texts = ["股票型基金上涨", "球队主教练发言", "债券型基金下跌"]
    assert set(words) - printable(words, texts) == {"型基金"}


def test_traditional_keywords_are_spelled_as_the_input_spells_them():
    assert in_traditional(["台湾", "为什么", "bank"], ["台灣的銀行", "为什么这样"]) == [
        "台灣",
        "為什麼",
        "bank",
    ]
