#!/usr/bin/env bash
# Run each benchmark once on a tiny input, to show that it still runs. The figures mean nothing.
set -euo pipefail
python=${PYTHON:-python}
here=$(dirname "$0")
folder=$(mktemp -d)
trap 'wait; rm -r "$folder"' EXIT
export JAX_COMPILATION_CACHE_DIR=$folder/jax JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0

mkdir "$folder/tiny"
"$python" "$here/race/cities.py" tiny "$folder/tiny"
traces=$folder/tiny/fixes.csv

"$python" "$here/race/run.py" tiny --runs 1 --keep "$folder" &
racing=$!
"$python" "$here/big_inputs.py" didi "$folder/didi" 1 20
"$python" "$here/big_inputs.py" repeat "$traces" "$folder/repeated.csv" 1.5
"$python" "$here/stays.py" "$traces"
"$python" "$here/forecast.py" "$traces"
"$python" "$here/market.py" "$traces"
"$python" "$here/trial.py" "$traces" "" 1 2
"$python" "$here/spark_cluster.py" "$traces" 0
wait "$racing"
