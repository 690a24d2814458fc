import ast
import json
import pickle
from pathlib import Path
from string import Formatter

import pytest
from jinja2 import Environment, nodes

import kmeans_spark
from kmeans_spark import InputError
from kmeans_spark.chinese import CATALOGUE, SENTENCES
from kmeans_spark.language import join, say, translate

PACKAGE = Path(kmeans_spark.__file__).parent


def templates_in_use():
    """Each template, and whether it is made outside the report and so may be stored on its way there."""
    for file in PACKAGE.rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "id", None) == "say":
                if isinstance(call.args[0], ast.Constant):
                    yield call.args[0].value, file.parent.name != "report"
                else:
                    assert file.name == "pages.py", f"{file}:{call.lineno}: the template must be a literal"
    for file in PACKAGE.rglob("*.html"):
        for call in Environment().parse(file.read_text(encoding="utf-8")).find_all(nodes.Call):
            if getattr(call.node, "name", None) == "t":
                yield call.args[0].value, False


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def test_the_catalogue_holds_every_sentence_in_use_and_no_other():
    used = set(templates_in_use())
    assert {template for template, _ in used} == set(CATALOGUE)
    assert {template for template, may_be_stored in used if may_be_stored} == set(SENTENCES)


def test_each_translation_has_the_values_of_its_sentence():
    assert [english for english, chinese in CATALOGUE.items() if fields(english) != fields(chinese)] == []


def test_every_sentence_is_known_again_after_json():
    for template in SENTENCES:
        formats = {name: spec for _, name, spec, _ in Formatter().parse(template) if name}
        sentence = say(template, **{name: 1234 if spec else f"<{name}>" for name, spec in formats.items()})
        assert translate(json.loads(json.dumps(sentence)), "zh") == translate(sentence, "zh"), template


def test_joined_sentences_stay_translatable_wherever_they_go():
    others = say("{first:d} or {second:d}", first=3, second=4)
    reason = join(
        [
            say("The same holds for k={others}, with broader clusters.", others=others),
            say("Fits on resampled rows agree poorly (ARI {ari:.2f}).", ari=0.5),
        ]
    )
    english = (
        "The same holds for k=3 or 4, with broader clusters. Fits on resampled rows agree poorly (ARI 0.50)."
    )
    assert reason == translate(reason, "en") == english
    for copy in (reason, pickle.loads(pickle.dumps(reason)), json.loads(json.dumps(reason))):
        assert (
            translate(copy, "zh")
            == "k=3 或 4 也是如此，只是分得更粗。重抽样后各次拟合的一致性较差（ARI 0.50）。"
        )


def test_other_text_stays_as_it_is():
    assert translate("Tea or coffee. {x}; 100%", "zh") == "Tea or coffee. {x}; 100%"
    assert translate(say("Largest {group}", group="segment"), "zh") == "最大的segment"


def test_an_unknown_language_is_named():
    with pytest.raises(InputError, match="en, zh, not 'fr'"):
        translate("x", "fr")
