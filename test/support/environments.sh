# Shared by test/with-ros and test/installs: where Pythons, uv and the package's sources come from.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=$ROOT/.cache
SOURCES=(config launch models resource rumex_perception rumex_training
         LICENSE README.md package.xml pyproject.toml setup.cfg setup.py)

uv() {
    if [[ ! -x $CACHE/uv/bin/uv ]]; then
        python3 -m venv "$CACHE/uv" >&2
        "$CACHE/uv/bin/python" -m pip install --quiet --quiet uv >&2
    fi
    "$CACHE/uv/bin/uv" --quiet "$@"
}

# new_venv VERSION FOLDER: with a Python from PATH, pyenv or conda-forge, else one that uv downloads.
new_venv() {
    local version=$1 folder=$2 python
    for python in "python$version" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python \
                  "$CACHE/python$version/bin/python"; do
        if "$python" -c '' 2>/dev/null; then
            uv venv --clear --python "$(command -v "$python")" "$folder"
            return
        fi
    done
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$CACHE/python$version" --channel conda-forge \
            "python=$version" >&2
        version=$CACHE/python$version/bin/python
    fi
    uv venv --clear --python "$version" "$folder"
}

# The working tree's sources as a tar stream that depends on their names and contents alone.
pack_sources() {
    tar --create --directory "$ROOT" --exclude __pycache__ --sort name --mtime 2000-01-01 \
        "${SOURCES[@]}"
}
