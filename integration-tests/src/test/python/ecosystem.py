"""Delta, Iceberg, pandas UDFs, Spark Connect and a restarted stream. Run it with `stock`, and then with `faro`."""

import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import faro
import pandas
from pyspark.sql import SparkSession, functions

JOIN = "select count(*), sum(price) from {0}sales join {0}days using (day) where label like 'a%'"


def show(case, rows):
    global dropped
    print(f"@answer {case} {len(rows)} {hashlib.sha256(repr(sorted(map(tuple, rows))).encode()).hexdigest()}")
    found = re.search(r"dropped ([\d,]+)", dict(faro.report(spark).topics).get("SQL rules", ""))
    before, dropped = dropped, int(found[1].replace(",", "")) if found else 0
    print(f"@dropped {case} {dropped - before}")


def tables(prefix, form):
    spark.sql(f"create table {prefix}sales using {form} as select * from some_sales")
    spark.sql(f"create table {prefix}days using {form} as select * from some_days")


def merge(case, prefix):
    tables(prefix, case)
    spark.sql(
        f"""merge into {prefix}sales t
            using (select id * 3 as id, day, -price as price from {prefix}sales join {prefix}days using (day)
                   where label like 'a%') s
            on t.id = s.id
            when matched and s.price % 2 = 0 then delete
            when matched then update set price = s.price
            when not matched then insert *"""
    )
    spark.sql(f"insert into {prefix}days select distinct day + 500, 'a' from {prefix}sales where price < -100000")
    show(case, spark.table(f"{prefix}sales").collect() + spark.sql(JOIN.format(prefix)).collect())


def udfs():
    @functions.pandas_udf("long")
    def squared(prices: pandas.Series) -> pandas.Series:
        return prices * prices

    joined = spark.sql("select day, price from some_sales join some_days using (day) where label like 'a%'")
    groups = joined.withColumn("price", squared("price")).groupBy("day")
    show("pandas", groups.applyInPandas(lambda rows: rows.nlargest(2, "price"), "day long, price long").collect())


def connect():
    tables("c_", "parquet")
    client = (
        "from pyspark.sql import SparkSession\n"
        f"print(SparkSession.builder.remote('sc://127.0.0.1:{port}').getOrCreate().sql({JOIN.format('c_')!r}).collect())"
    )
    show("connect", [subprocess.run([sys.executable, "-c", client], check=True, stdout=subprocess.PIPE).stdout.split()])


def stream(checkpoint):
    """Returns the sums by day, which include those that the checkpoint has."""
    batches = []
    sums = spark.readStream.schema("id long, day long, price long").parquet("input").groupBy("day").sum("price")
    writer = sums.writeStream.outputMode("complete").foreachBatch(lambda rows, _: batches.append(rows.collect()))
    writer.option("checkpointLocation", checkpoint).trigger(availableNow=True).start().awaitTermination()
    return batches[-1]


def restart():
    if name == "stock":
        spark.table("some_sales").where("id % 2 = 0").write.parquet("input")
        stream("stock/checkpoint")
        shutil.copytree("stock/checkpoint", "faro/checkpoint")
        spark.table("some_sales").where("id % 2 = 1").write.mode("append").parquet("input")
    sums = stream(f"{name}/checkpoint")
    assert sum(row[1] for row in sums) == sum(range(200_000))
    assert sorted(file.name for file in Path(name, "checkpoint/commits").glob("[0-9]*")) == ["0", "1"]
    show("stream", sums)


name, jars, port = sys.argv[1:]
settings = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.jars": jars,
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": port,
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.ice.type": "hadoop",
    "spark.sql.catalog.ice.warehouse": Path(name, "iceberg").absolute(),
    "spark.sql.warehouse.dir": Path(name, "warehouse").absolute(),
    "spark.databricks.delta.snapshotPartitions": 2,
    "spark.sql.shuffle.partitions": 4,
    "spark.sql.autoBroadcastJoinThreshold": -1,
    "spark.faro.mapPeers": "false",
    "spark.faro.mode": "required",
    "spark.faro.sql.joinFilters": "always",
}
builder = SparkSession.builder.config(map={key: str(value) for key, value in settings.items()})
spark = (faro.configure(builder) if name == "faro" else builder).getOrCreate()
dropped = 0
spark.range(0, 200_000, 1, 4).selectExpr("id", "id % 1000 as day", "id as price").createTempView("some_sales")
spark.range(500).selectExpr("id as day", "if(id % 10 = 0, 'a', 'b') as label").createTempView("some_days")
merge("delta", "d_")
merge("iceberg", "ice.db.")
udfs()
connect()
restart()
print(faro.report(spark))
spark.stop()
