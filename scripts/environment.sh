# Sourced by the other scripts: `use_environment FOLDER REQUIREMENT` makes a virtual environment in the
# checkout, installs into it unless it is current, and puts it first on PATH.

root=$(cd "$(dirname "$0")/.." && pwd)

find_python() {
    for candidate in ${PYTHON:-python3 python python3.14 python3.13 python3.12 python3.11}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "trueboard needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
    return 1
}

use_environment() {
    folder=$root/$1
    wanted="$root $2 $(cksum <"$root/pyproject.toml")"
    if [ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ]; then
        python=$(find_python)
        echo "Installing trueboard into $folder…" >&2
        "$python" -m venv --clear "$folder"
        "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root$2" >&2
        echo "$wanted" >"$folder/installed"
    fi
    PATH=$folder/bin:$PATH
}
