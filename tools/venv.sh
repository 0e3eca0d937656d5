# Sourced by demo.sh and check.sh, which set $root. PYTHON chooses the interpreter.

# install_into_venv [EXTRAS]: makes .venv unless it is there with the right Python, installs the
# checkout, and activates it.
install_into_venv() {
    local version python found
    version=$(<"$root/.python-version")
    python=${PYTHON:-python$version}
    if [[ $("$root/.venv/bin/python" -V 2>&1) != "Python $version."* || ! -x $root/.venv/bin/pip ]]; then
        found=$(cd "$root" && "$python" -V 2>&1) || true
        if [[ $found != "Python $version."* ]]; then
            echo "streamdet needs Python $version: install it, or name it in PYTHON. Found: $found" >&2
            return 1
        fi
        (cd "$root" && "$python" -m venv --clear .venv)
    fi
    export PATH=$root/.venv/bin:$PATH
    echo "Installing into $root/.venv; the first time takes a few minutes." >&2
    pip install --quiet --disable-pip-version-check --editable "$root${1:-}"
}
