"""The steps of `./faro bench etl` in PySpark's DataFrame API, on stock Spark and then on Faro.

usage: etl_dataframes.py FOLDER

The folder has that benchmark's tables, such as ~/.cache/faro/etl/etl-scale-1. It needs PySpark and the package faro.
"""

from __future__ import annotations

import multiprocessing
import statistics
import sys
import tempfile
import time

import faro
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as f


def steps(events: DataFrame, users: DataFrame) -> dict[str, DataFrame]:
    clicks, amount = f.count("*").alias("clicks"), f.sum("amount").alias("amount")
    newest_first = Window.partitionBy("user_id").orderBy(f.desc("time"), "event_id")
    in_time = Window.partitionBy("user_id").orderBy("time", "event_id")
    gap = f.unix_seconds("time") - f.unix_seconds(f.lag("time").over(in_time))
    so_far = in_time.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    return {
        "latest": events.withColumn("place", f.row_number().over(newest_first))
        .where("place = 1")
        .select("event_id", "user_id", "time", "page", "amount"),
        "sessions": events.withColumn("gap", gap)
        .withColumn("session", f.sum(f.when(f.col("gap") < 1800, 0).otherwise(1)).over(so_far))
        .groupBy("user_id", "session")
        .agg(f.min("time").alias("first_time"), f.max("time").alias("last_time"), clicks, amount),
        "join": events.join(users, "user_id")
        .groupBy("segment", "country")
        .agg(clicks, f.sum(f.col("amount") * f.col("discount")).alias("rebate"), f.max("page").alias("last_page")),
        "distinct": events.groupBy(f.to_date("time").alias("day"), "device").agg(
            f.count_distinct("user_id").alias("people"), f.count_distinct("page").alias("pages"), clicks
        ),
        "rollup": events.rollup("country", "device", "page").agg(clicks, amount, f.avg("amount").alias("mean")),
        "sorted": events.select("event_id", "user_id", "time", "country", "amount").orderBy(
            "country", "user_id", "time"
        ),
    }


def run(folder: str, with_faro: bool) -> dict[str, tuple[float, str]]:
    """Each step's seconds, and a digest of what it wrote."""
    builder = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.memory", "4g")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
    )
    results = {}
    with (faro.configure(builder) if with_faro else builder).getOrCreate() as spark:
        for name, step in steps(spark.read.parquet(f"{folder}/events"), spark.read.parquet(f"{folder}/users")).items():
            with tempfile.TemporaryDirectory() as output:
                start = time.perf_counter()
                step.write.mode("overwrite").parquet(output)
                seconds = time.perf_counter() - start
                digest = spark.read.parquet(output).selectExpr("count(*)", "bit_xor(xxhash64(*))").first()
                results[name] = seconds, str(digest)
    return results


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sides = []
    for with_faro in (False, True):
        with multiprocessing.Pool(1) as process:
            sides.append(process.apply(run, (sys.argv[1], with_faro)))
    stock, own = sides
    for name in stock:
        if stock[name][1] != own[name][1]:
            sys.exit(f"The answers of {name} differ")
        print(f"{name}: stock {stock[name][0]:.2f} s, Faro {own[name][0]:.2f} s")
    print(f"Gain in total: {sum(each[0] for each in stock.values()) / sum(each[0] for each in own.values()):.2f}")
    print(f"Gain, geometric mean: {statistics.geometric_mean(stock[name][0] / own[name][0] for name in stock):.2f}")


if __name__ == "__main__":
    main()
