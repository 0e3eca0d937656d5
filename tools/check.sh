#!/usr/bin/env bash
# Installs streamdet and its test tools into .venv, and runs every check. Arguments go to pytest.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/tools/venv.sh"

install_into_venv "[test]"
if [[ -n ${STREAMDET_TEST_DATA:-} ]]; then
    STREAMDET_TEST_DATA=$(cd "$STREAMDET_TEST_DATA" && pwd)
fi
cd "$root"
ruff check
ruff format --check
mypy
# The two workers already fill two cores.
export OMP_NUM_THREADS=1
pytest -n 2 -ra "$@"
# Numba checks no index by default. Its cache does not know of the switch, so this run has its own.
NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$root/build/checked-kernels pytest -n 2 -q -m kernels
