# The demo prints its funnel, and then has nothing left to do.
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
make demo OUT="$out" | tee "$out/printed"
grep -q 'purchase.*%' "$out/printed"
make --question demo OUT="$out"
