#!/usr/bin/env bash
# Installs streamdet into .venv and runs the demo. Arguments go to `streamdet demo`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/tools/venv.sh"

install_into_venv
exec streamdet demo "$@"
