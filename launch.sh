#!/usr/bin/env bash
# Sets up the environment on first use, then runs an experiment or the tests. See ./launch.sh --help.
set -Eeuo pipefail
trap 'exit 2' ERR # a failed command's own status may be 1, which means that a claim is refuted

self=${BASH_SOURCE[0]}
while [[ -L $self ]]; do
  target=$(readlink "$self")
  [[ $target == /* ]] && self=$target || self=$(dirname "$self")/$target
done
root=$(CDPATH='' cd -- "$(dirname "$self")" && pwd -P)
venv=$root/.venv

fail() {
  echo "error: $*" >&2
  exit 2
}

is_recent() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
  for name in python3 python3.13 python3.12 python3.11 python3.14 python; do
    if is_recent "$name"; then
      command -v "$name"
      return
    fi
  done
  fail "Python 3.11 or later is needed, and none is on the PATH"
}

# The JAX extra for this machine: cuda13, cuda12, tpu, or cpu for none.
accelerator() {
  local gpu device
  if gpu=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) && [[ $gpu ]]; then
    awk -F', *' 'NR == 1 { print ($1 + 0 >= 580 && $2 + 0 >= 7.5) ? "cuda13" : "cuda12" }' <<<"$gpu"
    return
  fi
  for device in /sys/bus/pci/devices/*; do
    if grep -qsx 0x1ae0 "$device/vendor" && grep -qsxE '0x00(27|56|5e|62|63|6f|76)' "$device/device"; then
      echo tpu
      return
    fi
  done
  echo cpu
}

install() {
  if command -v uv >/dev/null; then
    uv pip install --python "$venv/bin/python" --compile-bytecode "$@"
  else
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 || "$venv/bin/python" -m ensurepip
    "$venv/bin/python" -m pip install --disable-pip-version-check "$@" | sed -n -e '/^Collecting/p' -e '/^Installing/p'
  fi
}

set_up() {
  local extra wanted python
  extra=${FOUNDATIONS_ACCELERATOR:-$(accelerator)}
  [[ $extra =~ ^(cpu|cuda12|cuda13|tpu)$ ]] || fail "FOUNDATIONS_ACCELERATOR must be cpu, cuda12, cuda13 or tpu, not '$extra'"
  wanted="$root $extra $(cat "$root/requirements.lock" "$root/pyproject.toml" | cksum)"
  if [[ -x $venv/bin/python && $(cat "$venv/ready" 2>/dev/null) == "$wanted" ]]; then
    return
  fi
  python=$(find_python)
  echo "Setting up $venv for $extra. This takes a few minutes, once."
  if [[ -e $venv/installing ]]; then
    rm -rf "$venv" # an install was cut short, and may have left half a package
  fi
  mkdir -p "$venv" || fail "cannot create $venv; set FOUNDATIONS_PYTHON to a Python that has the dependencies"
  touch "$venv/installing"
  rm -f "$venv/ready"
  if ! is_recent "$venv/bin/python" || [[ ! -f $venv/pyvenv.cfg ]]; then
    rm -f "$venv"/bin/python*
    "$python" -m venv --without-pip "$venv"
  fi
  local packages=(-r "$root/requirements.lock")
  [[ $extra == cpu ]] || packages+=("jax[$extra]")
  { install "${packages[@]}" && install --no-deps -e "$root"; } ||
    fail "the install failed; mend the cause shown above and run the same command again"
  echo "$wanted" >"$venv/ready"
  rm "$venv/installing"
}

if [[ ${FOUNDATIONS_PYTHON:-} ]]; then
  python=$FOUNDATIONS_PYTHON
  is_recent "$python" || fail "FOUNDATIONS_PYTHON=$python is not Python 3.11 or later"
  [[ $python == /* || $python != */* ]] || python=$PWD/$python
else
  {
    flock 9 2>/dev/null || true # where flock exists, a second launch waits for the first one's install
    set_up >&2
  } 9<"$self"
  python=$venv/bin/python
fi

export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
if [[ ${1:-} == test ]]; then
  shift
  cd "$root"
  if "$python" -c 'import xdist' 2>/dev/null; then
    set -- --numprocesses=auto --maxprocesses=4 "$@"
  fi
  exec "$python" -m pytest "$@"
fi
FOUNDATIONS_COMMAND=$0 exec "$python" -P -m foundations "$@"
