"""Faro, a faster shuffle and faster joins for Spark.

spark = faro.configure(SparkSession.builder).getOrCreate()
print(faro.explain(df))
print(faro.report(spark))
"""

from faro._configure import configure
from faro._report import Report, explain, report

__all__ = ["Report", "configure", "explain", "report"]
