# Parquet from other writers beside pyarrow, and vendors' samples with known answers.
integration tests/integration/test_public_inputs.py
