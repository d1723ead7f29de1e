# The demo prints its funnel, writes a report that is small enough to send, and then has nothing left to do.
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
make demo OUT="$out" | tee "$out/printed"
grep -q 'purchase.*%' "$out/printed"
test "$(stat --format=%s "$out/report.html")" -lt 2000000
make --question demo OUT="$out"
