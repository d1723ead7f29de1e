debian strace
integration tests/integration/test_other_readers.py tests/integration/test_faults.py
