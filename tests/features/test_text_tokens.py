from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_spark import InputError
from kmeans_spark.features.text import bags as text_bags
from kmeans_spark.features.text.articles import split
from kmeans_spark.features.text.bags import LEAD_WORDS, Bags, slices
from kmeans_spark.features.text.tokens import Tokenizer, dictionary_words

SEGMENTERS = ["rjieba", "jieba"]


def words(text, name="rjieba", **lists):
    tokens = Tokenizer.of(name, **lists).tokens(pa.array([text], pa.string()))
    return tokens.words.take(tokens.word).to_pylist()


@pytest.mark.parametrize("name", SEGMENTERS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我们在北京看足球。", "北京 看 足球"),
        ("Microsoft's AI isn't on TV in 2024!", "microsoft ai tv"),
        ("苹果发布iPhone15，售价５９９９", "苹果 发布 iphone15 售价"),
        ("ＩＢＭ收购软件", "ibm 收购 软件"),
        ("北京café与Москва", "北京 café москва"),
        ("cafe\u0301 ﬁnance ΑΘΗΝΑ", "café finance αθηνα"),
        ('<p class="lead">汽车&nbsp;降价</p>https://example.org/a?b=c市场', "汽车 降价 市场"),
        ("profit < loss and cost > gain", "profit loss cost gain"),
        ("足球❤️😀比赛", "足球 比赛"),
        ("我們的球隊\0隨著比賽，這個銀行裡", "球队 比赛 银行 里"),
        ("乾隆时发展卓著的體育", "乾隆 时 发展 卓著 体育"),
        ("Amazon.com shares, see www.example.org/a or ann@example.org: chart.png", "amazon shares see"),
        ("<script>track('page')</script>profit<style>p {color: red}</style>", "profit"),
        (
            '降价 var win = null; function Open(url) {win.focus();} n_ads = 0; document.write("");汽车',
            "降价 汽车",
        ),
        ("Its function (a rare one) fell; sales (UK); rose", "function rare one fell sales uk rose"),
    ],
)
def test_chinese_english_and_mixed_text_need_no_option(name, text, expected):
    assert words(text, name) == expected.split()


@pytest.mark.parametrize("text", [None, "", " \t\n", "the and of", "的 了 我们", "12.5% …", "x" * 100])
def test_text_without_words(text):
    assert words(text) == []


def test_space_keeps_the_given_split():
    text = "北京大学生\u3000足球 New_York C++ 的 ， covid-19."
    assert words(text, "space") == ["北京大学生", "足球", "new_york", "c++", "covid-19"]


def test_stop_words_add_to_the_usual_ones_in_any_case():
    assert words("The Reuters 记者 在 北京", more_stop_words=["REUTERS", "记者"]) == ["北京"]


@pytest.mark.parametrize("name", SEGMENTERS)
def test_a_dictionary_holds_for_its_own_tokenizer_only(name):
    text = "蓝瘦香菇喜欢5G手机"
    assert words(text, name, user_words=["蓝瘦香菇", "5G手机"]) == ["蓝瘦香菇", "喜欢", "5g手机"]
    assert "蓝瘦香菇" not in words(text, name)


def test_a_dictionary_keeps_phrases_symbols_and_stop_words():
    text = "迈克尔·乔丹 likes c++, the WHO and New  York, not renew yorkshire"
    found = words(text, user_words=["迈克尔·乔丹", "C++", "New York", "WHO"])
    assert sorted(found) == ["c++", "likes", "new york", "renew", "who", "yorkshire", "迈克尔·乔丹"]


def test_lists_in_either_script_hold_for_both():
    for text in ("記者說藍瘦香菇", "记者说蓝瘦香菇"):
        assert words(text, more_stop_words=["記者", "说"], user_words=["藍瘦香菇"]) == ["蓝瘦香菇"]


def test_a_tokenizer_of_the_first_release_splits_as_it_did():
    assert Tokenizer("space", [], []).tokens(pa.array(["銀行 a.png"])).words.to_pylist() == ["a.png", "銀行"]


def test_space_refuses_a_dictionary():
    with pytest.raises(InputError, match="user dictionary"):
        Tokenizer.of("space", user_words=["蓝瘦香菇"])


def test_dictionary_lines_lose_their_frequency_and_tag():
    lines = ["云计算 5", "李小福\t2 nr", "", "凯特琳 nz", "machine learning", "Edu Trust认证 2000"]
    assert dictionary_words(lines) == ["云计算", "李小福", "凯特琳", "machine learning", "Edu Trust认证"]


def split_all(texts, tokenizer):
    table, texts = pa.table({"n": range(len(texts))}), pa.array(texts)
    return pa.concat_tables(split(table[rows], texts[rows], tokenizer) for rows in slices(texts))


@given(st.lists(st.lists(st.sampled_from(["ab", "cd", "股市", "the", "é1"]), max_size=400), min_size=1))
def test_bags_hold_each_texts_counts(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_bags, "_BYTES_AT_A_TIME", 50)
        bags = Bags.of(split_all(list(map(" ".join, texts)), Tokenizer("space", ["the"], [])))
    for text, start, stop in zip(texts, bags.starts[:-1], bags.starts[1:], strict=True):
        kept = [word for word in text if word != "the"]
        found = bags.words[start:stop].to_pylist()
        assert found == sorted(set(kept))
        assert Counter(dict(zip(found, bags.counts[start:stop], strict=True))) == Counter(kept)
        assert Counter(dict(zip(found, bags.lead_counts[start:stop], strict=True))) == Counter(
            kept[:LEAD_WORDS]
        )


@given(st.lists(st.text(), min_size=1, max_size=5))
def test_what_is_kept_of_a_text_does_not_depend_on_the_rest_of_its_batch(texts):
    tokenizer = Tokenizer.of("rjieba")
    alone = [split_all([text], tokenizer).drop_columns("n").to_pylist()[0] for text in texts]
    assert split_all(texts, tokenizer).drop_columns("n").to_pylist() == alone
