"""Shuffles of PySpark's, each printed with a digest of its answer."""

import hashlib
import operator

from pyspark.sql import SparkSession, functions


def show(name, rows):
    digest = hashlib.sha256(repr(rows).encode()).hexdigest()
    print(f"@answer {name} {len(rows)} {digest}")


spark = SparkSession.builder.getOrCreate()
pairs = spark.sparkContext.range(60_000, numSlices=6).map(lambda n: (n * 7919 % 5003, hex(n**3)))
show("reduceByKey", sorted(pairs.mapValues(len).reduceByKey(operator.add, 5).collect()))
show("groupByKey", sorted(pairs.groupByKey(5).mapValues(sorted).collect()))
# The task ends while the thread that feeds Python still reads the shuffle.
show("take", pairs.map(lambda pair: pair[::-1]).sortByKey(numPartitions=3).take(5))

rows = spark.range(0, 60_000, 1, 6).selectExpr("id % 1009 as shop", "hex(xxhash64(id)) as note")
reverse = functions.udf(lambda text: text[::-1], "string")
notes = rows.repartition(5, "shop").select("shop", reverse("note").alias("note"))
show("udf", notes.groupBy("shop").agg(functions.max("note")).orderBy("shop").collect())

if spark.conf.get("spark.shuffle.manager", None):
    counters = spark._jvm.io.faro.shuffle.FaroMetrics.snapshot()
    print(f"@paths read {counters['read.bytes']} tcp {counters['tcp.bytes']}")
spark.stop()
