# One pipeline through Python, Make, Airflow and Spark, and its export to three databases.
debian postgresql mariadb-server default-jre-headless openssl git

home=$(mktemp -d)
trap 'wait; rm -rf "$home"' EXIT
python3 -m venv "$home/tools"
# pip takes many minutes to resolve Airflow's dependencies.
"$home/tools/bin/pip" install --quiet --disable-pip-version-check uv 'maturin>=1.16,<2'
install_in() {
    "$home/tools/bin/uv" venv --quiet --python "$home/tools/bin/python" "$home/$1"
    "$home/tools/bin/uv" pip install --quiet --python "$home/$1/bin/python" "${@:2}"
}

# Both builds use the debug build's folder, so no dependency is compiled again.
export CARGO_TARGET_DIR="${BIN%/debug}" MATURIN_PEP517_ARGS='--profile dev'
"$home/tools/bin/maturin" build --quiet --profile dev --compression-level 1 --out "$home"
wheel=$(echo "$home"/eventrail-*.whl)
install_in wheel "$wheel" -r tests/pipelines/requirements.txt
install_in airflow "$wheel[airflow]"
install_in spark "$wheel[spark]"

# Spark mostly waits, so this builds beside the tests.
(
    python3 -m venv "$home/git"
    "$home/git/bin/pip" install --quiet --disable-pip-version-check "git+file://$PWD"
    cd "$home"
    git/bin/eventrail demo demo
    git/bin/python -c 'import eventrail; assert eventrail.segment("demo/events", step=["visit", "signup"]).num_rows == 2'
) &
"$home/wheel/bin/pytest" -q -p no:cacheprovider --basetemp "$home/tests" tests/pipelines
wait $!
