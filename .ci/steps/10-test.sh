make build test
