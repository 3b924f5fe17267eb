"""The MoE stage from PySpark, on ML vectors, against transformers. Its argument is a test model's folder."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

import numpy
from faro_moe import MoeStage
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession


def expected(name):
    data = Path(sys.argv[1], "expected.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    entry = json.loads(data[8:start])[name]
    first, end = entry["data_offsets"]
    return numpy.frombuffer(data[start + first : start + end], "<f4").reshape(entry["shape"])


def vector(number, values):
    if number % 2:
        return Vectors.dense(values)
    return Vectors.sparse(len(values), {at: float(value) for at, value in enumerate(values) if value})


spark = SparkSession.builder.getOrCreate()
tokens = spark.createDataFrame([(i, vector(i, row)) for i, row in enumerate(expected("input"))], ["id", "features"])
stage = MoeStage(sys.argv[1], 1, choices=("experts", "weights"), ranks=2, batch_rows=8, dtype="fp32")
result = stage.apply(tokens)
rows = sorted(result.rows.collect())
numpy.testing.assert_allclose([row.output.toArray() for row in rows], expected("output"), atol=2e-5)
numpy.testing.assert_array_equal([row.experts for row in rows], expected("experts"))
assert result.load_per_expert() == numpy.bincount(expected("experts").astype(int).flatten()).tolist()

again = MoeStage(sys.argv[1], 1, output_col="again", routing=("experts", "weights"), dtype="fp32")
rows = sorted(PipelineModel([stage, again]).transform(tokens).collect())
numpy.testing.assert_allclose([row.again.toArray() for row in rows], expected("output"), atol=2e-5)
with tempfile.TemporaryDirectory() as folder:
    Pipeline(stages=[stage, again]).save(f"{folder}/pipeline")
    Pipeline.load(f"{folder}/pipeline").fit(tokens).save(f"{folder}/model")
    loaded = PipelineModel.load(f"{folder}/model")
assert [repr(each) for each in loaded.stages] == [repr(stage), repr(again)]
assert loaded.stages[0].uid == stage.uid
assert sorted(loaded.transform(tokens).collect()) == rows

for missing in ("~/absent", "allenai/OLMoE-1B-7B-0924"):
    with unittest.TestCase().assertRaisesRegex(FileNotFoundError, "no such folder: [^~]"):
        MoeStage(missing, 1).transform(tokens)
print("@checked", len(rows), *result.ranks())
spark.stop()
