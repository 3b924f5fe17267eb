"""Faro, a faster shuffle and faster joins for Spark.

spark = faro.configure(SparkSession.builder).getOrCreate()
print(faro.explain(df))
print(faro.report(spark))
"""

from faro import _jars
from faro._configure import configure
from faro._report import Report, explain, report

__all__ = ["Report", "configure", "explain", "report"]


def __getattr__(name: str) -> str:
    """`__version__` is that of the jars. Workers may have this package without them."""
    if name != "__version__":
        raise AttributeError(f"module 'faro' has no attribute {name!r}")
    try:
        return _jars.version()
    except FileNotFoundError as error:
        raise AttributeError(error) from None
