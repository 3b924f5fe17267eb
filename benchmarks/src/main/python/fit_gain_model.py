"""Fits the constants of `qualify`, or scores it against measured gains.

usage: fit_gain_model.py fit|score FOLDER...

Each folder has the event logs of one benchmark that ran with --setups stock-local,faro,comet,comet+faro. Of several
runs of a query, the median one counts.
`fit` prints the times in UnitOfWork and the constants in GainModel. The second depend on the first, so run it again
after you have changed those.
"""

from __future__ import annotations

import json
import math
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

FARO = Path(__file__).resolve().parents[4] / "faro"
PAIRS = {"stock-local": "faro", "comet": "comet+faro"}
UNITS = ("TASK", "SCANNED_VALUE", "JOINED_ROW", "SHUFFLED_ROW", "SORTED_ROW", "AGGREGATED_ROW", "WINDOW_ROW")
ON_COMET = ("droppedRows", "secondScans", "groupedRows", "repeatedScans")
ON_STOCK = (*ON_COMET, "shuffle", "mapTasks", "sorts", "aggregates", "windows")

Sample = dict[str, Any]


def median_runs(estimates: list[Sample]) -> dict[str, Sample]:
    """By the query's name. Names with a space are the benchmark's own work."""
    by_name: dict[str, list[Sample]] = {}
    for estimate in sorted(estimates, key=lambda each: each["query"]["seconds"]):
        by_name.setdefault(estimate["query"]["name"], []).append(estimate)
    return {name: runs[len(runs) // 2] for name, runs in by_name.items() if " " not in name}


def samples_by_set_up(folder: str) -> dict[str, list[Sample]]:
    """The estimates of the queries that ran without Faro, each with its measured gain."""
    found = json.loads(subprocess.run([FARO, "qualify", "--json", folder], check=True, stdout=subprocess.PIPE).stdout)
    runs = {
        each["application"]["name"].removeprefix("faro-bench "): median_runs(each["queries"])
        for each in found["applications"]
    }
    return {
        before: [
            estimate | {"measured": estimate["query"]["seconds"] / runs[after][name]["query"]["seconds"]}
            for name, estimate in runs[before].items()
            if name in runs[after]
        ]
        for before, after in PAIRS.items()
    }


def descend(choices: dict[str, list[float]], loss: Callable[[dict[str, float]], float]) -> dict[str, float]:
    """Improves one value at a time, until none can be improved."""
    best = {name: values[len(values) // 2] for name, values in choices.items()}
    before = None
    while best != before:
        before = best
        for name, values in choices.items():
            best = min([best, *(best | {name: value} for value in values)], key=loss)
    return best


def fit_units(samples: list[Sample]) -> None:
    def loss(nanos: dict[str, float]) -> float:
        queries = [each["query"] for each in samples]
        costs = nanos | {"TIMED_SCAN": 1e6}
        explained = [sum(costs[unit] * query["units"].get(unit, 0) for unit in costs) / 1e9 for query in queries]
        return sum(
            math.log(own / query["tasks"]["seconds"]) ** 2 for own, query in zip(explained, queries, strict=True)
        )

    steps = [float(f"{10 ** (step / 10):.2g}") for step in range(30)]
    print(
        "UnitOfWork:",
        descend({unit: [step * (1e6 if unit == "TASK" else 3) for step in steps] for unit in UNITS}, loss),
    )


def fit_gains(name: str, samples: list[Sample], kinds: tuple[str, ...]) -> None:
    def predicted(sample: Sample, saved: dict[str, float]) -> float:
        share: float = sum(part * sample["timeShares"][kind] for kind, part in saved.items())
        busy: float = sample["query"]["jobSeconds"] / sample["query"]["seconds"]
        return 1 / max(0.01, 1 - share * busy)

    def error(sample: Sample, saved: dict[str, float]) -> float:
        return abs(math.log(sample["measured"] / predicted(sample, saved)))

    # Faro saves some of each kind. It can leave rows out altogether, but its shuffle and its operators are at most
    # about 2.5 times as fast as Spark's. Absolute errors, since single runs of short queries have outliers.
    parts = {kind: [step / 20 for step in range(2, 20 if kind in ON_COMET else 13)] for kind in kinds}
    parts["secondScans"] = [-step / 10 for step in range(21)]
    best = descend(parts, lambda saved: sum(error(each, saved) for each in samples))
    print(f"Saved on {name}: {best}")

    # The narrowest range that holds 85% of them.
    logs = [math.log(predicted(each, best)) for each in samples]
    ranges = []
    for spread in (step / 20 for step in range(20)):
        left = sorted(error(each, best) - spread * log for each, log in zip(samples, logs, strict=True))
        noise = max(0, left[int(0.85 * len(left))])
        ranges.append((noise + spread * statistics.mean(logs), round(math.exp(noise), 2), spread))
    print(f"NOISE, SPREAD = {min(ranges)[1:]}")


def score(name: str, samples: list[Sample]) -> None:
    errors = [abs(each["gain"]["likely"] / each["measured"] - 1) for each in samples]
    inside = [each["gain"]["low"] <= round(each["measured"], 2) <= each["gain"]["high"] for each in samples]
    broken = [each["query"]["name"] for each in samples if each["gain"]["likely"] > 1.3 and each["measured"] < 1.1]
    print(
        f"{name}: of {len(samples)}, {sum(error <= 0.25 for error in errors)} within 25% and {sum(inside)} in their "
        f"range; median error {statistics.median(errors):.0%}; promised over 1.3x and gained under 1.1x: {broken}"
    )


def main() -> None:
    command, *folders = sys.argv[1:] or [""]
    if command not in ("fit", "score") or not folders:
        sys.exit(__doc__)
    found = {folder: samples_by_set_up(folder) for folder in folders}
    if command == "score":
        for folder, by_set_up in found.items():
            for set_up, samples in by_set_up.items():
                score(f"{folder}, {set_up}", samples)
        return
    stock, comet = ([each for by_set_up in found.values() for each in by_set_up[set_up]] for set_up in PAIRS)
    fit_units(stock)
    fit_gains("stock Spark", stock, ON_STOCK)
    fit_gains("Comet", comet, ON_COMET)


if __name__ == "__main__":
    main()
