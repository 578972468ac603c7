#!/usr/bin/env bash
# The GPU bundle's one script: run [--out FOLDER] [--only TEXT...]
# python3 must be the one that has PyTorch and PyG.
exec python3 "$(dirname "$(readlink -f "$0")")/bench/gpu_check.py" "$@"
