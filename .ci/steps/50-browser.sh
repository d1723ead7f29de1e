# The report and the explorer in a real browser, beside the command line's numbers.
debian chromium
make test-web
