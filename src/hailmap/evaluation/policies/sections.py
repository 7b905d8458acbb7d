"""A replay's results in words, tables and charts, with what they assume."""

from typing import Any

import polars as pl
from polars import col

from hailmap.evaluation.policies import judges, simulation
from hailmap.evaluation.report import Section, bars, lines, tabulated

FAITHFUL = 0.1


def sections(results: pl.DataFrame, facts: dict[str, Any]) -> list[Section]:
    def value(experiment: str, method: str, metric: str, **more: int) -> float | None:
        found = results.filter(experiment=experiment, method=method, metric=metric, **more)
        return next(iter(found["value"]), None)

    real, replayed = (value(e, "drivers", "search_min") or 0 for e in ("replay check", "replay"))
    off = replayed / real - 1
    verdict = [
        f"Built on the days before {facts['cut']}, and judged on {facts['searches']:,} searches "
        "from then on. Every figure is an estimate: only a trial with real drivers can confirm it.",
        "If one more cab would find fares at the rate that cabs did, the advice changes a search "
        f"by {value('held-out rates', 'wait', 'change_pct'):+.0f} %. That is the hopeful bound.",
    ]
    if (followed := value("followers", "wait", "change_pct")) is not None:
        verdict.append(
            f"For real cabs that happened to head where it points, the rest of the search "
            f"differed by {followed:+.0f} % from their peers'."
        )
    faithful = abs(off) <= FAITHFUL
    if faithful and (shared := value("replay", "spread", "search_min", adoption_pct=100)):
        verdict.append(
            "If there are no passengers but those that the fleet really carried, and every cab "
            f"follows spread advice, a search changes by {shared / replayed - 1:+.0%}. "
            "That is the wary bound."
        )
    verdict.append(
        f"The replay's unadvised cabs search {replayed:.1f} minutes against the real {real:.1f} "
        f"({off:+.0%})."
    )
    if not faithful:
        verdict.append(
            "That is too far off, so disregard the replay's tables: there is no wary bound. The "
            "two judges do not depend on it. More cabs and days usually bring it closer."
        )
    if not facts["tracked"]:
        verdict.append(
            "There are no tracks, so searches are taken as straight lines between trips."
        )

    rates, followers, replay = (
        results.filter(experiment=name) for name in ("held-out rates", "followers", "replay")
    )
    followers = followers.drop_nulls("value")
    advised = replay.filter(col("adoption_pct") > 0)
    return [
        Section("Verdict", verdict),
        Section(
            "Held-out rates",
            [
                "Pick-ups a vacant minute are estimated from the later days alone. From each real "
                "drop-off, a cab drives straight to the first area at 18 km/h and circles there, "
                f"for at most {judges.CAP_MIN} minutes. This flatters: it assumes that the cab "
                "takes no fare from another. Small figures are 95 % intervals over days."
            ],
            [tabulated(rates, "metric")],
            [bars(rates.filter(metric="search_min"), "metric")],
        ),
        Section(
            "Followers",
            [
                "Among real cabs that dropped off in the same area and slot and were still vacant "
                f"after {judges.SETTLED_MIN} minutes: the remaining search of the quarter nearest "
                "the advised area, against that of them all. It uses no model, but needs tracks "
                f"and {judges.MIN_PEERS} such cabs or more, which a small fleet seldom has. Those "
                "drivers may differ in other ways."
            ],
            [tabulated(followers, "metric")] if followers.height else [],
        ),
        Section(
            "Replay",
            [
                "The real shifts compete for the real passengers, minute by minute. A passenger "
                f"appears {simulation.EARLY_STEPS} minutes before the real pick-up, hails a cab "
                f"within {simulation.HAIL_M} m, from the real time on also phones for one within "
                f"{facts['call_m']} m, and leaves after {simulation.PATIENCE_STEPS} minutes. The "
                "call radius was fitted on earlier days. Passengers whom other fleets carried are "
                "missing, which counts against advice that seeks them out.",
                "Unadvised cabs copy earlier searches from nearby. Advised cabs drive straight, "
                f"circle, and ask again after {simulation.STAY_STEPS} minutes. They ignore advice "
                f"out of town, and after {simulation.GIVE_UP_STEPS} minutes without a fare.",
                "Columns are the per cent of shifts that follow the advice, and figures are those "
                f"shifts' own, averaged over {facts['seeds']} seeds. "
                f"Takings: {facts['takings']}.",
            ],
            [
                tabulated(part, "adoption_pct", metric)
                for (metric,), part in replay.partition_by("metric", as_dict=True).items()
            ],
            [lines(advised, "adoption_pct", "adoption, %")],
        ),
    ]
