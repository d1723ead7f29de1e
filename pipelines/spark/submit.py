"""Runs a pipeline file on Spark: `spark-submit pipelines/spark/submit.py FILE -o DIR`."""

from eventrail.spark import main

main()
