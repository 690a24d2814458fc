"""The Chinese of every sentence that `language.say` makes, by its English template."""
# ruff: noqa: E501
# fmt: off

# Made by the jobs and estimators. These may reach the report as plain strings.
SENTENCES = {
    # Choosing k
    "The data shows no clear cluster structure for k up to {k}: evenly spread rows divide about as well, so the clusters are only a convenient way to slice it.":
        "k 不超过 {k} 时，数据没有明显的聚类结构：均匀分布的数据也能分得差不多好，所以这些群只是一种便于使用的划分。",
    "Fits on resampled rows agree poorly (ARI {ari:.2f}).": "重抽样后各次拟合的一致性较差（ARI {ari:.2f}）。",
    "k={k} was passed over: it gives a tiny cluster, or one of nearly all rows.": "没有选 k={k}，因为它会分出一个极小的群，或一个几乎包含所有行的群。",
    "k={k} is the only clustering that the range and the data allow.": "在给定的范围和数据下，只能取 k={k}。",
    "k={k}, because each cluster up to there tightens the fit much more than a further one does.": "取 k={k}：在此之前每多分一群，群内都明显更紧凑；再往下分，收效就小得多。",
    "The same holds for k={others}, with broader clusters.": "k={others} 也是如此，只是分得更粗。",
    "k={k}, because it best balances separation against the number of clusters; k={others} would do about as well, so choose by what you can act on.":
        "取 k={k}：它在区分度和群数之间最均衡。k={others} 的效果也差不多，可以按业务上能否落地来选。",
    "k={k}, because it separates the rows best for its number of clusters.": "取 k={k}：兼顾群数来看，它分得最清楚。",
    "Separation is highest at the largest k tried, so a larger one may do better.": "区分度在试过的最大 k 处最高，更大的 k 可能更好。",
    "k={k}, because the fit stops tightening quickly there. Separation is weak at every k, as is usual for text.":
        "取 k={k}：再往下分，群内不再明显变紧凑。各个 k 的区分度都不高，这在文本中很常见。",
    "{first:d} or {second:d}": "{first:d} 或 {second:d}",
    "k={k} was set with --k.": "k={k} 由 --k 指定。",
    "--k asked for {k} clusters, but the rows differ enough for only {n}.": "--k 要求分 {k} 群，但数据的差异只够分出 {n} 群。",
    "k is kept from an earlier run, whose curves these are: {reason}": "k 沿用之前的运行，下面的曲线也来自那次运行。{reason}",
    "The segments are those of the saved model.": "客群来自已保存的模型。",

    # Later runs
    "This run was held back: {cause}.": "本次运行未发布：{cause}。",
    "--max-moved cannot be met, as no id is known to be also in run {run}": "找不到同时出现在运行 {run} 中的 id，无法检查 --max-moved",
    "{share:.1%} of ids changed cluster, which is over --max-moved {most:g}": "{share:.1%} 的 id 换了群，超过 --max-moved {most:g}",
    "{share:.0%} of the last run's customers are missing, which is over --max-lost {most:g}": "上次运行的客户少了 {share:.0%}，超过 --max-lost {most:g}",
    "{column} is blank in {now:.0%} of the rows, and was in {before:.0%}": "{column} 有 {now:.0%} 的行为空，上次是 {before:.0%}",
    "the input no longer has the column {column}": "输入中不再有 {column} 列",
    "Numbering starts anew: {cause}.": "重新编号：{cause}。",
    "the features have changed ({names})": "特征有变化（{names}）",
    "the features are prepared in another way": "特征的预处理方式变了",

    # Rows
    "it does not meet --where": "不符合 --where",
    "it is after --as-of": "晚于 --as-of",
    "it is before --window": "早于 --window",
    "no value in {column}": "{column} 没有值",
    "no date in {column}": "{column} 没有日期",
    "the date is far from all the others": "日期与其他行相差太远",
    "the amount is not a number": "金额不是数字",
    "the customer has no purchase": "该客户没有购买记录",
    "{used:,} transactions gave {customers:,} customers. Recency is in days before {as_of}, frequency counts {counted}, and monetary is the sum of {amount}.":
        "{used:,} 笔交易汇总为 {customers:,} 位客户。recency 是最近一次购买距 {as_of} 的天数，frequency 是{counted}，monetary 是 {amount} 之和。",
    "orders": "订单数",
    "days with a purchase": "有购买的天数",

    # Columns that are left out
    "it is the --id": "这是 --id",
    "it is the --label": "这是 --label",
    "it is named in --exclude": "已列入 --exclude",
    "it is not named in --features": "未列入 --features",
    "its name marks it as an id or index": "从列名看是编号或序号",
    "it only counts the rows": "只是行号",
    "it is text with over {most} different values": "文本列，取值超过 {most} 种",
    "it is text that differs in most rows": "文本列，几乎每行都不同",
    "it is empty": "全部为空",
    "it is constant": "取值恒定",
    "it holds dates": "日期列",
    "it holds neither numbers nor text": "既不是数字也不是文本",
    "it only describes the segments": "只用于描述客群",
    "the model does not use it": "模型不使用这一列",
    "the run that made the segments did not use it": "生成客群的那次运行没有使用它",

    # Columns that are used
    "category: one indicator for each of its {n} values": "类别列：{n} 个取值各对应一个指示变量",
    "{n:,} rows have another value, which counts as none of them": "{n:,} 行是其他取值，不计入任何一类",
    "{code:.12g} is taken for a blank": "{code:.12g} 视为空值",
    "{n:,} blank or unreadable filled with the median, {fill:.6g}": "{n:,} 个空值或无法读取的值用中位数 {fill:.6g} 填补",
    "two values, used as a flag": "只有两个取值，用作标志",
    "skewed, so its logarithm is taken": "分布偏斜，取对数",
    "standardised and clipped at {clip:g} standard deviations": "标准化，并在 {clip:g} 个标准差处截断",
    "standardised": "标准化",
    "used as it is": "按原值使用",
    "weighted by {weight:.2g}": "权重 {weight:.2g}",

    # News
    "the text is empty": "文本为空",
    "the text has only stop words, numbers or punctuation": "文本只有停用词、数字或标点",
    "the text shares no word with any topic": "文本与各话题没有共同的词",
    "TF-IDF of {words:,} words, split by {tokenizer}": "用 {tokenizer} 分词，取 {words:,} 个词的 TF-IDF",
    "{tfidf}, reduced to {width} dimensions": "{tfidf}，降到 {width} 维",
    "sentence embeddings by {model}; keywords from {tfidf}": "用 {model} 生成句向量；关键词：{tfidf}",
    "Copies and near copies of other articles: {copies:,}. They count only in the topics' sizes.": "与其他文章重复或近似重复的有 {copies:,} 篇，它们只计入话题的篇数。",
    "The topics are those of the saved model.": "话题来自已保存的模型。",
    "k={k} follows from the last run's {before}: {arrived} arrived and {gone} went.": "k={k}：上次有 {before} 个话题，新增 {arrived} 个，消失 {gone} 个。",
}

# Made by the report itself.
PAGE = {
    # Nouns
    "customer": "客户", "customers": "客户", "article": "文章", "articles": "文章",
    "segment": "客群", "segments": "客群", "topic": "话题", "topics": "话题",
    "hour": "小时", "day": "日", "week": "周", "month": "月", "year": "年",
    "revenue": "收入", "(blank)": "（空白）", "(other)": "（其他）",
    "1 customer": "1 位客户", "{count:,} customers": "{count:,} 位客户",
    "1 article": "1 篇文章", "{count:,} articles": "{count:,} 篇文章",
    "{count:,} {groups}": "{count:,} 个{groups}",

    # The head and foot
    "{units} in {groups}": "{units}，分为 {groups}",
    "{size} of {units}, {share} of {value}": "{size} 的{units}，贡献了 {share} 的{value}",
    "one of {groups} among {units}": "{units}所分的 {groups}之一",
    "run {run}": "运行 {run}",
    "Largest {group}": "最大的{group}",
    "silhouette {score}": "轮廓系数 {score}",
    "refits agree at {score}": "重新拟合的一致性 {score}",
    "NMI, from 0 to 1": "NMI，取值 0 到 1",
    "Changed {group}": "换了{group}",
    "{behaviour} by behaviour, {refit} by refit": "行为变化 {behaviour}，边界移动 {refit}",
    "since run {run}": "相比运行 {run}",
    "Rows rejected": "无法使用的行",
    "of {read:,} read": "共读取 {read:,} 行",
    "Made by kmeans-spark.": "由 kmeans-spark 生成。",
    "This chart needs JavaScript.": "此图表需要启用 JavaScript。",

    # Cards and the profile
    "What are the {groups}?": "有哪些{groups}？",
    "{stories:,} different stories": "去除近似重复后 {stories:,} 篇",
    "of {value}": "的{value}",
    "Stands out for": "突出特征", "Here": "本群", "Overall": "总体",
    "Stands out in no column": "没有突出的特征",
    "Keywords: {words}": "关键词：{words}",
    "Most typical": "最典型的文章", "Categories": "类别",
    "{count} others": "其余 {count} 个",
    "not in the fit": "未参与拟合",
    "Side by side": "并排对比",
    "The average of each column in its own units, or the share in a category.": "数值列为原始单位下的平均值，类别列为占比。",
    "Above overall": "高于总体", "Below overall": "低于总体",
    "Along a line, the deeper the colour, the further from the overall figure. A line that differs little stays pale.": "同一行内，颜色越深，离总体水平越远；差别不大的行整行都是浅色。",
    "{count:,} more lines": "另外 {count:,} 行",
    "These are the {shown:,} most telling of {count:,} lines. The rest are in clusters.csv.": "共 {count:,} 行，这里列出最能说明问题的 {shown:,} 行，其余见 clusters.csv。",
    "Which columns tell them apart": "哪些列起了区分作用",
    "The share of each fitted column's variation that lies between the {groups}. Near 0%, they are all alike in it.": "参与拟合的各列，其差异有多大比例来自{groups}之间。接近 0% 表示各群在这一列上没有区别。",

    # Rules
    "How can another system pick them out?": "如何在其他系统里圈选？",
    "Each rule is a Spark SQL condition that comes close to one {group}. Precision is the share of the {units} it picks that are in the {group}, and recall the share of the {group} that it picks. Both are measured on all rows.":
        "每条规则是一个 Spark SQL 条件，用来近似一个{group}。精确率是规则选出的{units}中确属该{group}的比例，召回率是该{group}中被选出的比例。两者都在全部数据上测得。",
    "Rule": "规则", "Precision": "精确率", "Recall": "召回率",
    "Rule: precision {precision}, recall {recall}": "规则：精确率 {precision}，召回率 {recall}",
    "Derived, and not in the input: {columns}. Compute these before you apply a rule.": "{columns} 是派生列，输入中没有，使用规则前需先算出。",
    "A row may meet several rules or none. For the exact {groups}, use the SELECT that export or toSQL writes.": "一行可能符合多条规则，也可能一条都不符合。要得到准确的{groups}，请用 export 或 toSQL 生成的 SELECT。",

    # News
    "What is new?": "有什么新动向？",
    "New": "新出现", "Growing": "在升温", "Gone": "已消失", "None.": "无。",
    "Shares of the articles, against run {run}. A topic is growing if its share rose by a quarter, and by more than chance would explain.": "数字为文章占比，与运行 {run} 相比。占比上升四分之一以上、且超出随机波动的话题算作升温。",
    "Fit no topic: {articles} ({share})": "不属于任何话题：{articles}（{share}）",
    "Each was given its nearest topic, but is unlike the articles that the topics were made from. They have the highest novelty in the assignments.": "它们已归入最接近的话题，但与生成话题所用的文章并不相似。在分配结果中，它们的 novelty 最高。",
    "How did they run over time?": "话题随时间如何变化？",
    "Articles by {period}. Each topic is drawn to its own peak.": "每{period}的文章数。各话题按自己的峰值缩放。",
    "{rows:,} have no date.": "{rows:,} 篇没有日期。",
    "Peak": "峰值",
    "Which stories were carried most?": "哪些报道转载最多？",
    "Near copies of an article are one story, which counts once in the fit, the keywords and the typical articles.": "近似重复的文章算作同一篇报道，在拟合、关键词和典型文章中只计一次。",
    "Story": "报道", "Copies": "篇数",

    # Changes
    "What changed since the last run?": "与上次运行相比有什么变化？",
    "This is set against run {run}.": "对比的是运行 {run}。",
    "The {groups} were drawn in another way, so being in another one does not mean that a {unit} changed.": "这次{groups}的划分方式不同，换了群并不表示{unit}有变化。",
    "Of the {units} in both runs, {moved:,} ({share}) changed {group}.": "两次都出现的 {units}中，换了{group}的有 {moved:,}（{share}）。",
    "The boundaries were kept, so each moved by behaving differently.": "边界没有变，所以这些变动都来自行为变化。",
    "The boundaries were refitted: {behaviour:,} moved by behaving differently, and {refit:,} only because a boundary moved.": "边界已重新拟合：{behaviour:,} 位是因为行为变化，{refit:,} 位只是因为边界移动。",
    "New since then: {joined:,}. Gone: {left:,}.": "新增 {joined:,} 位，不再出现 {left:,} 位。",
    "Where the earlier {groups} went": "原有{groups}的去向",
    "Who moved where": "流向", "From ↓ to →": "从 ↓ 到 →",
    "The grey cells count those who kept their number.": "灰色格是编号未变的数量。",
    "The largest moves.": "最大的几处流动。", "None moved.": "没有流动。",
    "Sizes": "规模", "Before": "上次", "Now": "本次", "Change": "变化",
    "Drift in each feature": "各特征的漂移",
    "Large shift": "明显变化", "Some shift": "有所变化", "Steady": "平稳",
    "The population stability index. From 0.25, check that the input is what you expect.": "群体稳定性指数（PSI）。达到 0.25 时，请检查输入是否符合预期。",
    "The other features drifted less; summary.json lists them all.": "其余特征的漂移更小，完整列表见 summary.json。",

    # The choice of k
    "Why {groups}?": "为什么是 {groups}？",
    "With {groups}": "如果分成 {groups}",
    "The colours show which of the chosen {groups} each is made from. To use these, set k to {k}.": "颜色表示它来自当前的哪些{groups}。要采用这种分法，把 k 设为 {k}。",
    "Spread within clusters (WSSSE)": "群内离散度（WSSSE）",
    "Separation (silhouette)": "区分度（轮廓系数）",
    "k is the number of {groups}, and the ring marks the one chosen. Spread falls as k grows, so look for where it stops falling fast. Higher separation is better, but a small k gets it cheaply.":
        "k 是{groups}的个数，圆圈标出所选的值。离散度随 k 增大而下降，要看它在哪里不再快速下降。区分度越高越好，但 k 很小时它本来就容易偏高。",

    # Soundness
    "How sound and stable are they?": "结果是否可靠、稳定？",
    "Separation": "区分度", "Distinct": "界限分明", "Moderate": "中等", "Overlapping": "有重叠",
    "There are clear gaps between them.": "各群之间有明显的间隔。",
    "They have clear cores and touch at the edges.": "各群核心清楚，边缘相接。",
    "They shade into one another, so read the borders as soft.": "各群之间是渐变的，边界不宜看得太绝对。",
    "It takes two {groups} to measure.": "至少要有两个{groups}才能衡量。",
    "The silhouette is 1 for a {group} that stands wholly apart and 0 for one whose {units} are as close to a neighbour.": "轮廓系数为 1 表示该{group}完全独立，为 0 表示其中的{units}离相邻的群一样近。",
    "Overall it is {score}, and WSSSE is {cost}.": "总体为 {score}，WSSSE 为 {cost}。",
    "Texts on one subject share few words, so topics count as distinct from {score:g}.": "同一主题的文章共用的词并不多，所以达到 {score:g} 即算界限分明。",
    "Stability": "稳定性", "Stable": "稳定", "Fairly stable": "较稳定", "Unstable": "不稳定",
    "Other samples of the same data give nearly the same groups.": "换一批样本，得到的分群几乎相同。",
    "Other samples give similar groups, with some borders moved.": "换一批样本，分群大致相同，部分边界会移动。",
    "Other samples give different groups: this is one cut among several.": "换一批样本，分群就会不同：这只是几种分法之一。",
    "Agreement between refits": "各次拟合的一致性",
    "The fit was repeated on resampled {units}. Agreement (adjusted Rand index) is 1 for the very same {groups} and 0 for chance.": "对{units}重抽样后反复拟合。一致性（调整兰德指数）为 1 表示{groups}完全相同，为 0 表示与随机无异。",
    "Match with your categories": "与已有类别的吻合度",
    "Mutual information (NMI)": "互信息（NMI）",
    "1 is a perfect match and 0 is none. The categories played no part in the fit.": "1 为完全吻合，0 为毫无关系。这些类别没有参与拟合。",

    # The map and the tree
    "How do they lie on a map?": "它们如何分布？",
    "Each dot is one of {units} drawn at random.": "图中是随机抽取的 {units}，各用一个点表示。",
    "Each dot is one of {units}.": "图中是 {units}，各用一个点表示。",
    "A numbered disc marks the middle of each {group}.": "带编号的圆标出各{group}的中心。",
    "The map flattens {width:,} dimensions into two, so {groups} that overlap here may still be apart.": "图中把 {width:,} 个维度压成了两个，看起来重叠的{groups}实际上可能是分开的。",
    "Map of the {groups}": "{groups}分布图",
    "← higher {columns}": "← {columns} 较高", "higher {columns} →": "{columns} 较高 →",
    "How are they related?": "它们之间有什么关系？",
    "Those that join near the right cost little to merge: start there if you need fewer.": "越靠右汇合的，合并的代价越小；想减少群数，可以从这里入手。",
    "Tree of the {groups}": "{groups}树状图",
    "cost added by merging": "合并增加的代价",

    # Columns and rows
    "What became of the columns and rows?": "各列和各行是如何处理的？",
    "Of the {read:,} rows read, {used:,} were used.": "共读取 {read:,} 行，使用了 {used:,} 行。",
    "All {read:,} rows that were read were used.": "读取的 {read:,} 行全部得到使用。",
    "{rows:,} were left out on purpose.": "{rows:,} 行按要求排除。",
    "{rows:,} could not be used; a job writes each to rejected/ with its reason.": "{rows:,} 行无法使用，作业会把它们连同原因写入 rejected/。",
    "Why a row was left out on purpose": "按要求排除的原因",
    "Why a row was rejected": "无法使用的原因",
    "Rows": "行数", "Column": "列", "Use": "用途", "derived": "派生",
    "What was done, or why not": "处理方式，或未使用的原因",
    "Used": "已使用", "Used, to little effect": "已使用，作用很小", "Left out": "未使用",

    # compare
    "kmeans-spark beside MLlib": "kmeans-spark 与 MLlib 对比",
    "K-means": "K 均值", "Bisecting": "二分 K 均值",
    "{name}: time": "{name}：用时", "{name}: WSSSE": "{name}：WSSSE",
    "{ours} s against MLlib's {theirs} s": "{ours} 秒，MLlib 为 {theirs} 秒",
    "{ratio:.1f}x faster": "速度是其 {ratio:.1f} 倍", "{ratio:.1f}x slower": "用时是其 {ratio:.1f} 倍",
    "The same": "相同", "to within 0.1%": "相差不到 0.1%",
    "{share} lower": "低 {share}", "{share} higher": "高 {share}", "Higher": "更高",
    "tighter clusters than MLlib's": "聚类比 MLlib 的更紧凑", "looser clusters than MLlib's": "聚类比 MLlib 的更松散",
    "How do they compare?": "两者相比如何？",
    "After a warm-up, each engine was asked for {k} clusters of the same {rows:,} prepared rows, and one evaluator scored them all.": "预热之后，各引擎把同样的 {rows:,} 行预处理数据分成 {k} 群，并由同一个评估器打分。",
    "Times are the median of {seeds} seeds, and scores their mean.": "用时取 {seeds} 个随机种子的中位数，得分取平均值。",
    "Seconds to fit · lower is better": "拟合用时（秒）· 越低越好",
    "WSSSE · lower is better": "WSSSE · 越低越好",
    "Silhouette · higher is better": "轮廓系数 · 越高越好",
    "Algorithm": "算法", "Engine": "引擎", "Clusters": "群数", "Seconds": "秒", "Silhouette": "轮廓系数", "Agreement (ARI)": "一致性（ARI）",
    "MLlib's k-means ran on the faster of its two solvers. WSSSE is the spread within clusters.": "MLlib 的 K 均值用的是其两个求解器中较快的一个。WSSSE 是群内离散度。",
    "Agreement is with the other engine on the same algorithm: 1 means that switching moves no row, and 0 that the clusterings match only by chance.": "一致性是与另一引擎的同一算法相比：1 表示换引擎后没有一行改变归属，0 表示两者只是偶然相符。",

    # image
    "The picture in 1 colour": "只用 1 种颜色的图片",
    "The picture in {k} colours": "只用 {k} 种颜色的图片",
    "The picture in {first} to {last} colours": "只用 {first} 到 {last} 种颜色的图片",
    "Size": "尺寸", "pixels": "像素", "Original": "原图", "colour error": "颜色误差",
    "Colours in the original": "原图的颜色数", "visible and distinct": "可见且互不相同",
    "Colour error is the root mean square distance from a pixel to its new colour, with channels from 0 to 255.": "颜色误差是像素到其新颜色的均方根距离，各通道取值 0 到 255。",
    "Label maps": "标签图", "Labels at k = {k}": "k = {k} 的标签",
    "One grey for each cluster, from black for the darkest colour to white for the lightest.": "每个群用一种灰度表示，最暗的颜色为黑，最亮的为白。",
}

CATALOGUE = SENTENCES | PAGE
