"""The package faro, as a new user meets it. Its arguments are two jars of the user's, and a folder for event logs."""

import os
import sys
import warnings
from pathlib import Path

import faro
import pyspark
from pyspark.sql import SparkSession

first_jar, second_jar, logs = sys.argv[1:]
assert "site packages" in faro.__file__
os.environ["SPARK_SCALA_VERSION"] = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
os.environ["SPARK_CONF_DIR"] = os.getcwd()
Path("spark-defaults.conf").write_text(
    f"""
spark.executor.extraClassPath {first_jar}
spark.driver.host 127.0.0.1
spark.ui.enabled false
spark.eventLog.enabled true
spark.scheduler.minRegisteredResourcesRatio 1
spark.cores.max 2
spark.shuffle.reduceLocality.enabled false
spark.sql.autoBroadcastJoinThreshold -1
spark.sql.constraintPropagation.enabled false
spark.faro.mapPeers false
spark.faro.sql.joinFilters always
"""
)


def builder(name):
    Path(logs, name).mkdir(parents=True)
    return SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.eventLog.dir", f"{logs}/{name}")


def answer(spark):
    spark.sparkContext.setJobDescription("the join")
    sales = spark.range(0, 2_000_000, 1, 4).selectExpr("id % 1000 as day", "id as price")
    return sales.join(spark.range(1000).where("id < 100").toDF("day"), "day").groupBy().sum("price").collect()


# The user's jar comes after configure, which must not matter.
spark = faro.configure(builder("faro")).config("spark.jars", second_jar).getOrCreate()
assert "no shuffle data has been read yet" in faro.report(spark).headline
with_faro = answer(spark)
conf = spark.sparkContext.getConf()
assert [Path(jar).name for jar in conf.get("spark.jars").split(",")] == [
    Path(second_jar).name,
    "faro.jar",
    "faro-moe.jar",
]
assert conf.get("spark.executor.extraClassPath").startswith(first_jar)
report = faro.report(spark)
print(report)
topics = dict(report.topics)
assert report.headline.startswith("Faro is active") and "0% by TCP" in report.headline
assert not topics["Shared memory"].startswith("0.0 B") and topics["RDMA"] == "0.0 B (0%)"
assert "dropped 1,800,000 rows" in topics["SQL rules"] and topics["Fell back to TCP"] == "Nothing"
assert "the join" in topics.values() and "A filter on a range" in str(report)
explained = faro.explain(spark.range(900).join(spark.range(9), "id", "left"))
print(explained)
assert ("Join filters", "No filter on a range: the join keeps its rows that have no partner.") in explained.topics
assert "<table>" in report._repr_html_()
with warnings.catch_warnings():
    warnings.simplefilter("error", UserWarning)
    assert faro.configure(SparkSession.builder).getOrCreate().sparkContext is spark.sparkContext
spark.stop()

spark = builder("stock").getOrCreate()
assert answer(spark) == with_faro
assert "started without it" in str(faro.report(spark))
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    faro.configure(SparkSession.builder).getOrCreate()
assert len([each for each in caught if "already running without Faro" in str(each.message)]) == 1
spark.stop()

spark = faro.configure(SparkSession.builder.master("local[1]")).config("spark.eventLog.enabled", "false")
spark = spark.config("spark.shuffle.useOldFetchProtocol", "true").getOrCreate()
assert "stands aside" in faro.report(spark).headline and "useOldFetchProtocol" in faro.report(spark).headline
spark.stop()
print("@checked")
