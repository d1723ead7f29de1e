"""A pipeline file on Apache Spark.

Spark reads the sources and shards them by user, each task runs `eventrail run` on its shard, and the driver merges the
shards with `aggregate`. Rows and results travel through Spark, so no disk is shared.
"""

from eventrail.spark._driver import main, run

__all__ = ["main", "run"]
