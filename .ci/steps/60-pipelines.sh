# One pipeline through Python, a notebook, Make, Airflow, Dagster and Spark, and its export to three databases.
debian postgresql mariadb-server default-jre-headless openssl

home=$(mktemp -d)
trap 'wait; rm -rf "$home"' EXIT
python3 -m venv "$home/tools"
# pip takes many minutes to resolve Airflow's dependencies.
"$home/tools/bin/pip" install --quiet --disable-pip-version-check uv
install_in() {
    "$home/tools/bin/uv" venv --quiet --python "$home/tools/bin/python" "$home/$1"
    "$home/tools/bin/uv" pip install --quiet --python "$home/$1/bin/python" "${@:2}"
}

dist
wheel=$(echo "$WORK"/dist/eventrail-*.whl)
install_in wheel "$wheel[dagster]" -r tests/pipelines/requirements.txt
install_in airflow "$wheel[airflow]"
install_in spark "$wheel[spark]"

# Python would otherwise compile Airflow and pyspark anew in every process. Nothing is written to the checkout.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX="$home/compiled"
check() { "$home/wheel/bin/pytest" -q -p no:cacheprovider --basetemp "$home/tests-$1" "${@:2}"; }
# Spark mostly waits, so the others run beside it.
check spark tests/pipelines/test_spark.py &
check others tests/pipelines --ignore tests/pipelines/test_spark.py
wait $!
