# Sourced by demo.sh and check.sh, which set $root. PYTHON chooses the interpreter.

# install_into_venv [EXTRAS]: makes .venv if it is not there, installs the checkout, activates it.
install_into_venv() {
    local python=${PYTHON:-python3}
    if [[ ! -x $root/.venv/bin/pip ]]; then
        "$python" -c 'import sys; sys.version_info < (3, 11) and sys.exit(
            "streamdet needs Python 3.11 or later: name one in PYTHON")'
        "$python" -m venv "$root/.venv"
    fi
    export PATH=$root/.venv/bin:$PATH
    echo "Installing into $root/.venv; the first time takes a few minutes." >&2
    pip install --quiet --disable-pip-version-check --editable "$root${1:-}"
}
