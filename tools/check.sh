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
# An editable install has no bytecode, and the tests start hundreds of processes.
python -m compileall -q streamdet
# The two workers already fill two cores.
export OMP_NUM_THREADS=1

other_checks() {
    nice mypy
    # Numba checks no index by default. Its cache does not know of the switch, so this has its own.
    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$root/build/checked-kernels \
        nice pytest -q -m kernels -p no:cacheprovider
}

# The tests often wait for a daemon, and the other checks use that time.
mkdir -p build
other_checks >build/other-checks.log 2>&1 &
failed=0
pytest -n 2 -ra "$@" || failed=1
wait $! || failed=1
cat build/other-checks.log
exit $failed
