"""The methods that each experiment compares, and what the experiments must know about them."""

PAPER = "STC_DeepFM"
POINT_REFERENCE = "Top-k"
"""Paired differences are from `PAPER` for areas, and from this for points."""
BASELINES = ("constant", "nearest", "busiest", "history", "busiest_decay")
RIVALS = ("busiest_online", "UBCF", "ATLA", "RTLR", "GeoLFM")
POINT_RIVALS = ("constant", "history", "Top-k", "IBCF", "Top-k+IBCF", "busiest_online")
EXPERIMENTS = {
    "contexts": (*BASELINES, "DG", "DGT", "DGA", "DGTA"),
    "methods": (*BASELINES, *RIVALS, "FM", PAPER, "demand"),
    "points": (*POINT_RIVALS, "FM", "online_FM"),
    "cells": (PAPER,),
}
BUILT_IN = {method for methods in EXPERIMENTS.values() for method in methods}
NEED_A_CAB = ("nearest", "busiest_decay", "busiest_online", "demand")
SEEDLESS = {*BASELINES, *POINT_RIVALS, "UBCF", "ATLA"}
"""These draw no random numbers, so one fit serves every seed."""
ALSO_WITHOUT_FEED = ("demand", "online_FM")
NO_FEED = ", no feed"
"""Ends the name of their second row."""


def variants(method: str) -> dict[str, bool]:
    """The names of a method's rows, and whether each is given the feed."""
    if method in ALSO_WITHOUT_FEED:
        return {method: True, method + NO_FEED: False}
    return {method: True}


def usual_name(method: str) -> str:
    """The paper's table 1 calls its own model DGTA."""
    return PAPER if method == "DGTA" else method
