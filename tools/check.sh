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
OMP_NUM_THREADS=1 pytest -n 2 -ra "$@"
