#!/usr/bin/env bash
# The GPU bundle's one script: run [--out FOLDER] [--only TEXT...]
# python3 must be the one that has PyTorch and PyG.
set -euo pipefail
contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT
python3 -m tarfile -e "$(dirname "$(readlink -f "$0")")/contents.tar.xz" "$contents"
python3 "$contents/bench/gpu_check.py" "$@"
