"""Decides what to do with each column of a table, or why to leave it out."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.features.table.column_stats import NumberStats, Stats, TextStats
from kmeans_spark.features.table.encoding import (
    BLANK_LEVEL,
    CLIP,
    INDICATOR,
    Category,
    Encoding,
    Number,
    doubles,
    level_key,
)
from kmeans_spark.language import join, say

MOST_LEVELS = 50
SKEWED = 1.0
CONSTANT = say("it is constant")

_OWNER = "customer|cust|client|user|member|account|acct|card|order|invoice|row|record|serial|phone|mobile"
_IDENTIFIER = re.compile(
    rf"(^| )(id|uuid|guid)$|^id |^({_OWNER}) ?(id|no|nr|nbr|num|number|code|key)$"
    r"|^(index|idx|(s[rl]? )?no|index level \d+|unnamed( \d+)?)$"
    r"|^((tele)?phone|zip|(zip|post|postal) ?code|)$"
    r"|编号|編號|序号|序號|卡号|账号|帐号|学号|工号|单号|会员号|客户号|手机号|号码|身份证|邮编"
)
_KIND = re.compile(
    r"(^| )(region|country|state|province|city|channel|type|category|segment|code|status)$"
    r"|(地区|区域|渠道|类型|类别)$"
)
_DATE = re.compile(r"\b(date|dt|dob|birthday|joined|created|since)\b|日期|时间|生日")
_FIRST_DAY, _LAST_DAY = 3_654, 60_000  # 1910 and 2064, as a spreadsheet counts days
_MOST_CODES = 20
_MANY_NEGATIVE, _WIDER_UNIT = 0.1, 50
_MISSING_CODE = re.compile(r"-9+(\.9+)?|9{3,}(\.9+)?|-(888|777)[87]*")
_ROWS_TO_SHOW_COUNTING = 10


def is_named_as_id(name: str) -> bool:
    return bool(_IDENTIFIER.search(_words(name)))


def _words(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\x00-\x7f])(?=ID|id|Id)", " ", name)
    return re.sub(r"[\W_]+", " ", words).strip().lower()


def objection(name: str, stats: Stats, rows: int, is_asked_for: bool = False) -> str | None:
    """Why a column says nothing about groups, if so."""
    if isinstance(stats, NumberStats):
        if not stats.count:
            return say("it is empty")
        if stats.least == stats.most:
            return CONSTANT
        are_day_numbers = _DATE.search(_words(name)) and stats.least >= _FIRST_DAY and stats.most <= _LAST_DAY
        return say("it holds dates") if (stats.are_dates or are_day_numbers) and not is_asked_for else None
    levels = _level_counts(stats)
    distinct = len(levels) - (BLANK_LEVEL in levels)
    if stats.has_many or distinct > MOST_LEVELS:
        return say("it is text with over {most} different values", most=MOST_LEVELS)
    if is_asked_for:
        return None
    if len(levels) == 1:
        return CONSTANT if distinct else say("it is empty")
    return say("it is text that differs in most rows") if 2 * distinct > rows else None


def may_count_rows(stats: Stats) -> bool:
    """Whole numbers that could each be in one row, and would then fill most of their range."""
    if (
        not isinstance(stats, NumberStats)
        or not stats.are_whole
        or stats.count < _ROWS_TO_SHOW_COUNTING
        or stats.blanks
    ):
        return False
    return stats.count - 1 <= stats.most - stats.least < 2 * stats.count


def choose(
    name: str, stats: Stats, sample: pa.ChunkedArray, scale: str, earlier: Encoding | None
) -> Encoding:
    """The encoding, before it is weighed. It keeps the kind of an `earlier` one."""
    if isinstance(stats, TextStats):
        return earlier if earlier and not any(stats.spellings) else Category(name, _levels(stats))
    if not stats.count or (stats.least == stats.most and earlier):
        return earlier or Number(name, 0.0)
    if isinstance(earlier, Category) or (not earlier and scale == "auto" and _are_codes(name, stats)):
        levels = _levels(TextStats.of(sample)) if stats.distinct is None else stats.levels()
        return Category(name, levels, is_numbered=True)
    missing = sorted({*_missing_codes(doubles(sample)), *(earlier.missing if earlier else ())})
    values = Number(name, 0.0, missing=missing).values(sample)
    values = values[~np.isnan(values)]
    number = Number(name, float(np.median(values)) if len(values) else stats.mean, missing=missing)
    if scale == "auto":
        number = _logged_or_capped(number, stats, values, earlier)
    return number if scale == "none" or number.flag else _scaled(number, stats, sample, scale)


def describing(name: str, stats: Stats, scale: str) -> Encoding:
    """For a column that is only profiled."""
    if isinstance(stats, TextStats):
        return Category(name, _levels(stats))
    if scale == "auto" and _are_codes(name, stats):
        return Category(name, stats.levels(), is_numbered=True)
    missing = [
        end for end in (stats.least, stats.most) if _MISSING_CODE.fullmatch(f"{end:.12g}") and end < -9
    ]
    flag = [stats.least, stats.most] if len(stats.distinct or ()) == 2 else None
    return Number(name, _rounded(stats.mean, stats.most - stats.least), flag=flag, missing=missing)


def explain(encoding: Encoding, scale: str, unknown: int) -> str:
    """`unknown` counts a number's blanks, or a category's cells that are none of its levels."""
    steps = []
    if isinstance(encoding, Category):
        steps.append(say("category: one indicator for each of its {n} values", n=len(encoding.levels)))
        if unknown:
            steps.append(say("{n:,} rows have another value, which counts as none of them", n=unknown))
    else:
        steps += [say("{code:.12g} is taken for a blank", code=code) for code in encoding.missing]
        if unknown:
            steps.append(
                say(
                    "{n:,} blank or unreadable filled with the median, {fill:.6g}",
                    n=unknown,
                    fill=encoding.fill,
                )
            )
        if encoding.flag:
            steps.append(say("two values, used as a flag"))
        elif scale == "auto":
            steps += [say("skewed, so its logarithm is taken")] if encoding.log_unit else []
            steps.append(say("standardised and clipped at {clip:g} standard deviations", clip=CLIP))
        else:
            steps.append(say("standardised") if scale == "standard" else say("used as it is"))
    if encoding.weight != 1:
        steps.append(say("weighted by {weight:.2g}", weight=encoding.weight))
    return join(steps, "; ")


def _logged_or_capped(
    number: Number, stats: NumberStats, values: np.ndarray, earlier: Number | None
) -> Number:
    ends = sorted((stats.distinct or set()) - set(number.missing))
    if flag := (earlier.flag if earlier else ends if len(ends) == 2 else None):
        return replace(number, flag=flag, center=flag[0], scale=(flag[1] - flag[0]) / INDICATOR, clip=CLIP)
    if not len(values):
        return number
    capped = replace(number, caps=_caps(values))
    is_logged = earlier.log_unit if earlier else _skew(capped.log_or_cap(values)) > SKEWED
    if is_logged and values.any():
        # In proportion to the values, so that their unit does not matter.
        unit = float(np.median(np.abs(values[values != 0]))) / 10
        # Noise about zero must stay linear, or its two signs would become two groups.
        return replace(number, log_unit=unit * _WIDER_UNIT if np.mean(values < 0) > _MANY_NEGATIVE else unit)
    return capped


def _scaled(number: Number, stats: NumberStats, sample: pa.ChunkedArray, scale: str) -> Number:
    """By the mean and deviation of all rows where their values stay as they are, and else by the sample's."""
    transformed = number.log_or_cap(number.filled(sample))
    is_capped = number.caps and not number.caps[0] <= stats.least <= stats.most <= number.caps[1]
    if (number.log_unit or is_capped or number.missing) and transformed.min() < transformed.max():
        mean, deviation = float(transformed.mean()), float(transformed.std())
    else:
        number = replace(number, log_unit=None)
        mean, deviation = stats.spread_with_blanks_at(number.fill)
    if not np.isfinite(deviation):
        raise InputError(f"column {number.name!r} holds numbers too large to square; correct or --exclude it")
    if not deviation:
        return replace(number, center=mean)
    center, spread = (_rounded(value, deviation) for value in (mean, deviation))
    return replace(number, center=center, scale=spread, clip=CLIP if scale == "auto" else None)


def _rounded(value: float, spread: float) -> float:
    """Sums differ in their last digits with the order of the rows. Rounding keeps that out of the model."""
    step = 2.0 ** (np.floor(np.log2(spread or 1)) - 32)
    return float(np.round(value / step) * step)


def _missing_codes(values: np.ndarray) -> list[float]:
    """Values such as -999 and 9999 at either end, that stand far from all the rest."""
    distinct = np.unique(values[~np.isnan(values)])
    is_code = np.zeros(len(distinct), bool)
    for end in {0, 1, len(distinct) - 2, len(distinct) - 1} & set(range(len(distinct))):
        is_code[end] = bool(_MISSING_CODE.fullmatch(f"{distinct[end]:.12g}"))
    rest = distinct[~is_code]
    if len(rest) < 2:
        return []
    span = rest[-1] - rest[0]
    # A price list may well end in 999, so few values must be small ones, such as ratings.
    is_far = (distinct > rest[-1] + 3 * span) & (len(rest) >= 10 or rest[-1] <= 10)
    is_far |= (distinct < rest[0] - span) | ((distinct <= -99) & (rest[0] >= 0))
    return distinct[is_code & is_far].tolist()


def _levels(stats: TextStats) -> list[str]:
    commonest = sorted(_level_counts(stats).items(), key=lambda level: (-level[1], level[0]))
    return sorted(level for level, _ in commonest[: MOST_LEVELS + 1])


def _level_counts(stats: TextStats) -> Counter[str]:
    """Each level goes by its commonest spelling."""
    spellings: dict[str, str] = {}
    counts = Counter[str]()
    for text, count in sorted(stats.spellings.items(), key=lambda each: (-each[1], each[0])):
        counts[spellings.setdefault(level_key(text), text)] += count
    return counts


def _are_codes(name: str, stats: NumberStats) -> bool:
    """Region 3 is not more than region 1. Two codes are a flag, which implies no order."""
    is_few = 2 < len(stats.distinct or ()) <= min(_MOST_CODES, stats.count / 2)
    return is_few and stats.are_whole and bool(_KIND.search(_words(name)))


def _caps(values: np.ndarray) -> list[float] | None:
    """Far outside the bulk. One wild value would otherwise set the scale and flatten all the others."""
    low, high = np.quantile(values, 0.01, method="higher"), np.quantile(values, 0.99, method="lower")
    return [float(2 * low - high), float(2 * high - low)] if low < high else None


def _skew(values: np.ndarray) -> float:
    if values.min() == values.max():
        return 0.0
    scores = (values - values.mean()) / values.std()
    return float(np.mean(scores * scores * scores))
