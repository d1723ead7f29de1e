# Buckets, against an S3 server on loopback behind a proxy that injects faults; and Delta tables that `deltalake` wrote.
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
python3 -m venv "$home"
"$home/bin/pip" install --quiet --disable-pip-version-check uv
"$home/bin/uv" pip install --quiet --python "$home/bin/python" -r tests/sources/requirements.txt
"$home/bin/pytest" -q -p no:cacheprovider --basetemp "$home/tests" tests/sources
