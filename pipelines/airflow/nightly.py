"""An Airflow DAG that runs pipelines/nightly.yaml on what is new in a bucket."""

import datetime
import os
from pathlib import Path

from eventrail.airflow import pipeline_dag

BUCKET = os.environ.get("EVENTRAIL_BUCKET", "s3://my-app")
STORE = Path(os.environ.get("EVENTRAIL_STORE", "~/eventrail/store")).expanduser()

dag = pipeline_dag(
    Path(__file__).resolve().parents[1] / "nightly.yaml",
    f"{BUCKET}/eventrail",
    variables={"logs": f"{BUCKET}/logs", "state": str(STORE)},
    dag_id="nightly",
    schedule="@daily",
    start_date=datetime.datetime(2025, 3, 1, tzinfo=datetime.UTC),
)
