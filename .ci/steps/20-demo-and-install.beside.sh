# The demo prints its funnel and its revenue, writes a report that is small enough to send, and then has nothing left to do.
out=$WORK/demo
mkdir "$out"
make demo OUT="$out" | tee "$out/printed"
grep -q 'purchase.*%' "$out/printed"
grep -q 'cargo install' "$out/printed"
test "$(stat --format=%s "$out/report.html")" -lt 2000000
make --question demo OUT="$out"
# Checkouts and failed payments have an amount too.
paid=$(awk -F, '$3 == "purchase" { sum += $8 } END { print sum }' "$out"/demo/events/*.csv)
shown=$("$TARGET_DIR/demo/debug/eventrail" show "$out/results/revenue" --table series --format csv | awk -F, '{ sum += $2 } END { print sum }')
test "$paid" -gt 0
test "$shown" = "$paid"

# These files install from a Git address alone. They are built as the demo was, so little is left to compile.
# The repository is a new one, since the checkout may be shallow or hold changes.
repository=file://$WORK/repository
git init --quiet --bare "$WORK/repository"
git --git-dir "$WORK/repository" --work-tree . add --all
git --git-dir "$WORK/repository" --work-tree . -c user.name=CI -c user.email=ci@localhost commit --quiet --message Files
mkdir "$WORK/install"
cd "$WORK/install"
CARGO_BUILD_BUILD_DIR=$TARGET_DIR cargo install --locked --git "$repository" eventrail \
    --debug --no-default-features --target-dir built --root cargo
main_job cargo

# Without a feature, it says which one an input needs.
lacks() {
    if cargo/bin/trend "${@:2}" 2> said; then return 1; fi
    grep -F "\`$1\`" said || { cat said; return 1; }
}
mkdir -p table/_delta_log
touch events.db table/part-0.parquet table/_delta_log/00000000000000000000.json
AWS_ENDPOINT_URL=http://127.0.0.1:1 lacks cloud s3://bucket/events
lacks delta table
lacks databases sqlite:events.db --from-table events

# pip gets as far as the build, which the wheel's check has made.
python3 -m venv pip
pip/bin/pip install --dry-run --no-deps --disable-pip-version-check "git+$repository" | grep 'Would install eventrail'
