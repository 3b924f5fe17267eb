"""Times whole models of four shapes on GPU 0 beside transformers: in PyTorch, and on a DataFrame.

usage: moe_model.py

It prints its figures as one line of JSON, in tokens a second, and needs 15 GB of temporary files.
"""

import gc
import json
import os
import tempfile
from pathlib import Path

import local_spark
import moe_frames
import moe_shapes
import torch

if __name__ == "__main__":
    figures: dict[str, dict[str, float]] = {}
    for shape in moe_shapes.SHAPES:
        figures |= moe_shapes.measure(shape)
        torch.compiler.reset()
        gc.collect()
        torch.cuda.empty_cache()
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    for shape in moe_shapes.SHAPES:
        with local_spark.start(1, "cuda") as spark, tempfile.TemporaryDirectory() as temporary:
            figures |= moe_frames.measure(spark, shape, Path(temporary))
    print(json.dumps(figures), flush=True)
