"""What Faro has done in a session or decided for a query, in plain words."""

from __future__ import annotations

import html
import textwrap
import time
from dataclasses import dataclass
from typing import Any

from faro._configure import uses_faro

_WIDTH = 100
_START_SECONDS = 5


@dataclass(frozen=True, repr=False)
class Report:
    """It prints as text, and shows as a table in a notebook."""

    headline: str
    topics: tuple[tuple[str, str], ...] = ()
    """Pairs of a topic, such as "RDMA" or "SQL rules", and what there is to say about it."""

    def __repr__(self) -> str:
        indent = max((len(topic) for topic, _ in self.topics), default=0) + 4
        rows = [
            textwrap.fill(text, _WIDTH, initial_indent=f"  {topic}".ljust(indent), subsequent_indent=" " * indent)
            or f"  {topic}"
            for topic, text in self.topics
        ]
        return "\n".join([textwrap.fill(self.headline, _WIDTH), *rows])

    def _repr_html_(self) -> str:
        cell = '<{0} style="text-align: left">{1}</{0}>'.format
        rows = "".join(
            f"<tr>{cell('th', html.escape(topic))}{cell('td', html.escape(text))}</tr>" for topic, text in self.topics
        )
        return f"<p>{html.escape(self.headline)}</p><table>{rows}</table>"


_INACTIVE = Report(
    "Faro is not active: this Spark session started without it. "
    "Call spark.stop(), and then faro.configure(SparkSession.builder).getOrCreate()."
)


def _running_context(spark: Any, caller: str) -> Any:
    if spark.sparkContext._jsc is None:
        raise RuntimeError(f"This Spark session has stopped. Call faro.{caller} before spark.stop()")
    return spark.sparkContext


def _from_rows(rows: Any) -> Report:
    return Report(rows[0][0], tuple((row[0], row[1]) for row in list(rows)[1:]))


def explain(df: Any) -> Report:
    """Says where the SQL rules act on a DataFrame, where they do not, and why. It runs no job."""
    if type(df).__module__.startswith("pyspark.sql.connect"):
        return Report("Under Spark Connect, the server plans the query. Run it, and open the Faro tab in its Spark UI.")
    if not hasattr(type(df), "sparkSession"):
        raise TypeError(f"faro.explain needs a DataFrame, such as spark.sql(...), but got a {type(df).__name__}")
    context = _running_context(df.sparkSession, "explain")
    if not uses_faro(context):
        return _INACTIVE
    explanation = context._jvm.io.faro.sql.rule.Explanation
    if type(explanation).__name__ == "JavaPackage":
        return Report("Spark has loaded an older faro.jar, whose rules do not explain themselves.")
    return _from_rows(explanation.of(df._jdf.queryExecution()))


def report(spark: Any) -> Report:
    """Says which paths have carried the session's shuffles, what the SQL rules did, and what fell back to TCP."""
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        return Report("Under Spark Connect, Faro's figures are on the server. Open the Faro tab in its Spark UI.")
    if not hasattr(spark, "sparkContext"):
        raise TypeError(f"faro.report needs a SparkSession, but got a {type(spark).__name__}")
    context = _running_context(spark, "report")
    if not uses_faro(context):
        return _INACTIVE
    view = context._jvm.io.faro.shuffle.ui.DriverView
    if type(view).__name__ == "JavaPackage":
        return Report("Spark has loaded an older faro.jar, which has no report. Open the Faro tab in Spark's UI.")
    # Faro attaches itself to a new session in the background.
    deadline = time.monotonic() + _START_SECONDS
    while not (rows := view.report(context._jsc.sc())):
        if time.monotonic() > deadline:
            return Report("Faro is not active: it has not started in this Spark session. The driver's log may say why.")
        time.sleep(0.05)
    return _from_rows(rows)
