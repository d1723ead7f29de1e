//! Parquet folders that appear whole or not at all.
