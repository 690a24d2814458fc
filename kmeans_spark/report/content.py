"""What a report shows, as plain data. A pipeline fills these in and `report.pages` renders them.

Everything is small: a figure for each cluster, column or k, and one sample for the map. Text is given as the
user wrote it, and the pages escape it. Clusters are always meant by their number in the assignments,
and the numbers may have gaps. Sentences are made with `language.say`, so that the page can translate them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

OURS, MLLIB = "kmeans-spark", "MLlib"


@dataclass(frozen=True, kw_only=True)
class Run:
    """Where a report came from."""

    source: str  # the input's name as a reader should see it, with no credentials
    run_id: str
    settings: Mapping[str, object] = field(default_factory=dict)  # listed at the foot: algorithm, seed, ...
    warnings: Sequence[str] = ()  # sentences shown above everything else, such as why a run is held back
    language: str = "en"


@dataclass(frozen=True, kw_only=True)
class MeasuredRule:
    sql: str
    precision: float | None  # of the rows that meet it, the share in the cluster; None if no row does
    recall: float | None  # of the cluster's rows, the share that meet it


@dataclass(frozen=True, kw_only=True)
class Cluster:
    number: int
    name: str
    size: int
    silhouette: float | None = None
    keywords: Mapping[str, float] = field(default_factory=dict)  # news: word to weight, best first, up to 40
    examples: Sequence[str] = ()  # news: the most typical articles; the page shortens them
    labels: Mapping[str, int] = field(default_factory=dict)  # with --label: rows of each category
    value_share: float | None = None  # of the sum of the report's `value` column
    rule: MeasuredRule | None = None
    is_new: bool = False  # the run before had no such cluster
    stories: int | None = None  # news: its articles, with near copies counted once


@dataclass(frozen=True, kw_only=True)
class Trait:
    """One line of the profile: a number column, or one level of a category, in the input's own units."""

    column: str
    level: str | None = None  # for a category, whose figures are then shares from 0 to 1
    overall: float
    values: Sequence[float | None]  # in the order of the report's `clusters`
    # How far each value stands from the overall one, in standard deviations. Colours the table and picks
    # what each segment's card shows.
    contrasts: Sequence[float]
    fitted: bool = True  # False for a --profile column
    flag: bool = False  # a column of 0 and 1, whose averages are shares


@dataclass(frozen=True, kw_only=True)
class Choice:
    """Why this k. With a fixed k, give only the reason."""

    reason: str
    k: int | None = None  # the one chosen, if merging has left fewer clusters
    ks: Sequence[int] = ()
    wssse: Sequence[float] = ()
    silhouette: Sequence[float | None] = ()


@dataclass(frozen=True, kw_only=True)
class Alternative:
    """The clusters of another k that is about as good. Counts may be of a sample: only shares are shown."""

    names: Sequence[str]
    overlap: Mapping[tuple[int, int], int]  # (a chosen cluster's number, a position in `names`) to rows


@dataclass(frozen=True, kw_only=True)
class Soundness:
    wssse: float
    silhouette: float | None  # the textbook one; None with a single cluster
    silhouette_error: float = 0.0
    stability: float | None = None  # the mean ARI between fits on resampled rows
    nmi: float | None = None  # with --label
    # The silhouettes from which clusters count as moderately apart, and as distinct. Text has its own.
    scale: tuple[float, float] = (0.25, 0.5)


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Prepared rows for the map. The page draws a bounded number of them, projected onto a plane."""

    rows: Any  # an (n, width) array or SciPy sparse matrix
    clusters: Any  # (n,) cluster numbers
    centers: Any  # (k, width), in the order of the report's `clusters`
    columns: Sequence[str] = ()  # a name for each dimension, where they have names


@dataclass(frozen=True, kw_only=True)
class Changes:
    """This run against the one it started from."""

    previous_run: str
    note: str = ""  # a sentence, such as that numbering starts anew
    moves: Mapping[tuple[int, int], int] = field(default_factory=dict)  # (before, now) to rows, stayers too
    joined: int | None = None  # ids that only this run has
    left: int | None = None  # ids that only the earlier run had
    previous_sizes: Mapping[int, int] = field(default_factory=dict)
    drift: Mapping[str, float] = field(default_factory=dict)  # feature to population stability index
    previous_names: Mapping[int, str] = field(default_factory=dict)
    ended: Sequence[int] = ()  # the earlier run's clusters that are gone
    refitted: bool | None = None  # whether the boundaries moved
    moved_by_refit: int | None = None  # rows that moved, and would have stayed under the earlier boundaries
    regrouped: bool = False  # k, the features or a merge changed, so moves say little about behaviour


@dataclass(frozen=True, kw_only=True)
class Unfamiliar:
    """The articles that fit no topic."""

    rows: int
    keywords: Mapping[str, float] = field(default_factory=dict)
    examples: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Timeline:
    period: str  # "hour", "day", "week", "month" or "year"
    starts: Sequence[str]  # of every period from the first to the last, in ISO form
    sizes: Mapping[int, Sequence[int]]  # a cluster's number to its rows in each period
    undated: int = 0


@dataclass(frozen=True, kw_only=True)
class Story:
    """An article that has near copies."""

    text: str
    copies: int  # itself included
    cluster: int


@dataclass(frozen=True, kw_only=True)
class ColumnTreatment:
    name: str
    used: bool
    treatment: str  # what was done with it, or why it was left out
    derived: bool = False  # made by --derive or --rfm, so the input has no such column


@dataclass(frozen=True, kw_only=True)
class Accounting:
    """What became of the rows and columns."""

    rows_read: int
    rows_clustered: int
    rejected: Mapping[str, int] = field(default_factory=dict)  # reason to rows
    filtered: Mapping[str, int] = field(default_factory=dict)  # left out on purpose: reason to rows
    columns: Sequence[ColumnTreatment] = ()
    notes: Sequence[str] = ()  # sentences: duplicates, vocabulary size, the RFM date, ...


@dataclass(frozen=True, kw_only=True)
class ClusterReport:
    """The report of `segment`, `news` or `score`. A part that is None or empty is left off the page."""

    run: Run
    clusters: Sequence[Cluster]
    accounting: Accounting
    unit: str = "customer"  # what one clustered row is; "article" for news
    group: str = "segment"  # what one cluster is; "topic" for news
    profile: Sequence[Trait] = ()
    choice: Choice | None = None
    soundness: Soundness | None = None
    sample: Sample | None = None
    tree: Mapping[str, Any] | None = None  # `model.tree()`; a leaf's "cluster" key is its number
    changes: Changes | None = None
    value: str | None = None  # the column that `Cluster.value_share` is of
    alternatives: Sequence[Alternative] = ()
    unfamiliar: Unfamiliar | None = None
    timeline: Timeline | None = None
    stories: Sequence[Story] = ()  # the most copied, first


@dataclass(frozen=True, kw_only=True)
class Contender:
    """One engine and algorithm in `compare`, its figures averaged over the seeds."""

    engine: str  # OURS or MLLIB
    algorithm: str  # "kmeans" or "bisecting"; equal names are set against each other
    solver: str | None = None
    k: int  # the fewest clusters that any seed gave
    seconds: float
    wssse: float
    silhouette: float | None
    agreement: float | None = None  # ARI with the other engine's clustering by the same algorithm
    nmi: float | None = None

    @property
    def title(self) -> str:
        return f"{self.engine} ({self.solver} solver)" if self.solver else self.engine


@dataclass(frozen=True, kw_only=True)
class CompareReport:
    run: Run
    k: int
    reason: str  # for this k
    seeds: int
    contenders: Sequence[Contender]
    accounting: Accounting


@dataclass(frozen=True, kw_only=True)
class Rendering:
    """A picture in k colours."""

    k: int
    wssse: float
    colors: Sequence[tuple[int, int, int]]
    sizes: Sequence[int]  # pixels of each colour
    preview: bytes  # small PNGs
    labels_preview: bytes


@dataclass(frozen=True, kw_only=True)
class ImageReport:
    run: Run
    width: int
    height: int
    colors: int  # distinct ones in the original
    preview: bytes  # a small PNG of the original
    renderings: Sequence[Rendering]
