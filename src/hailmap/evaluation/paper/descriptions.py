"""The words of the experiments' page: what each experiment, method and measure is."""

HEADINGS = {
    "contexts": "Table 1: contexts",
    "methods": "Figure 4: methods",
    "points": "Tables 2 and 3: point rankers",
    "cells": "Section 4: cell sizes",
}
PIPELINE = (
    "Ten places are named at each drop-off: two points in each of STC_DeepFM's five best areas{}. "
    "The figures are the shares of real pick-ups within 50 m or 100 m of one. Those in the true "
    "area judge only the first point of the area where the pick-up was. Time is one query's median."
)
ABOUT = {
    "contexts": "Does each of the network's fields help? D is the driver, G the area, T the slot "
    "and A the area's 18 attributes. With all four, it is STC_DeepFM.",
    "methods": "Which method best foretells the area of a pick-up? Those that need the cab's "
    "position appear only after the cut, since the paper's protocol has no cab.",
    "points": PIPELINE.format(""),
    "cells": PIPELINE.format(", or the centres of ten fine cells")
    + " A smaller true area gives more away, so those columns do not compare sizes.",
}
PROTOCOLS = {
    "normalised counts": "Random split, target: normalised counts",
    "balanced 0/1": "Random split, target: balanced 0/1",
    "later days": "Later days, target: the next pick-up",
    "later hours": "Later hours of one day, target: the next pick-up",
}
METRICS = {
    "mae": "MAE ↓",
    "rmse": "RMSE ↓",
    "explained_variance": "Explained variance ↑",
    "hit@1": "Hit rate at 1 ↑",
    "hit@10": "Hit rate at 10 ↑",
    "ndcg@10": "NDCG at 10 ↑",
    "mrr": "MRR ↑",
    "accuracy_50m": "Within 50 m ↑",
    "accuracy_100m": "Within 100 m ↑",
    "accuracy_in_true_area_50m": "True area, 50 m ↑",
    "accuracy_in_true_area_100m": "True area, 100 m ↑",
    "query_ms": "A query, ms ↓",
}
MEASURES = [
    "↑ means that higher is better, and ↓ that lower is.",
    "MAE and RMSE are the mean absolute and the root mean squared error. The hit rate at 10 is the "
    "share of pick-ups whose area was among the first ten. NDCG and MRR also reward a higher rank.",
    "UBCF, ATLA, RTLR, GeoLFM and IBCF are reconstructions, since the paper only cites them.",
]
METHODS = {
    "constant": "every place alike, so ranks fall by lot.",
    "nearest": "the nearer to the cab, the better.",
    "busiest": "the most pick-ups at this hour and type of day.",
    "history": "the driver's own pick-ups, shrunk towards everyone's.",
    "busiest_decay": "busiest, discounted by the distance from the cab.",
    "busiest_online": "busiest_decay, times the lift of the last hour's pick-ups. No network.",
    "UBCF": "the pick-ups of the most similar drivers.",
    "ATLA": "clusters of pick-ups and drop-offs, weighed by attraction and distance.",
    "RTLR": "a Gaussian process over groups of areas, hours and earlier drop-offs.",
    "GeoLFM": "driver x area factors, tied to attributes and to neighbouring areas.",
    "FM": "a factorisation machine: STC_DeepFM without its deep part.",
    "STC_DeepFM": "the paper's network of the driver, the area, the slot and the attributes.",
    "demand": "hailmap's default for areas: STC_DeepFM with the cab's position, the minute, the "
    "last trip and the recent pick-ups. With no feed, it lacks the last two.",
    "Top-k": "an area's points by their pick-ups.",
    "IBCF": "the points most like those that the driver has used.",
    "Top-k+IBCF": "Top-k's list in IBCF's order.",
    "online_FM": "hailmap's default for points: FM with what demand adds to STC_DeepFM.",
}
