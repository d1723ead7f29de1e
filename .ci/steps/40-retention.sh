# Published figures, and sketches beside the Python library's.
integration tests/integration/test_retention.py
