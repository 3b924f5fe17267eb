"""A local Spark with Faro, for the demo and the benchmark."""

import os
import sys
from pathlib import Path

from pyspark.sql import SparkSession

JARS = Path(__file__).resolve().parents[4] / "target/dist"


def start(slots: int, backend: str) -> SparkSession:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    return (
        SparkSession.builder.master(f"local[{slots}]")
        .config("spark.jars", f"{JARS}/faro.jar,{JARS}/faro-moe.jar")
        .config("spark.shuffle.manager", "io.faro.shuffle.FaroShuffleManager")
        .config("spark.faro.moe.backend", backend)
        .config("spark.ui.enabled", "false")
        .getOrCreate()
    )
