"""Runs several pipelines in one Spark application, and writes how each ended to `runs.json`."""

import json
import sys
from pathlib import Path

from eventrail.spark import run
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
endings = {}
for name, job in json.loads(sys.argv[1]).items():
    sources = {1: spark.sql(job["query"])} if "query" in job else None
    try:
        run(spark, job["file"], output=job["output"], sources=sources, shards=3)
        endings[name] = "done"
    except Exception as error:
        endings[name] = str(error)
Path("runs.json").write_text(json.dumps(endings))
