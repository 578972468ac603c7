#!/usr/bin/env bash
# Installs the peers from conda-forge and writes the graphs (about 7 GB in all)
# into $GNN_PEERS, by default ~/.cache/gnn-peers. What is already there is kept.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
root=${GNN_PEERS:-$HOME/.cache/gnn-peers}

[ -x "$root/pyg/bin/python" ] || micromamba create -y -q -p "$root/pyg" -c conda-forge \
  python=3.12 pytorch-cpu pytorch_geometric pandas scipy safetensors
# DGL 2.3 imports a part of torchdata that later versions dropped.
[ -x "$root/dgl/bin/python" ] || micromamba create -y -q -p "$root/dgl" -c conda-forge \
  python=3.11 dgl=2.3 'torchdata<0.10'
"$root/pyg/bin/python" "$here/make_graphs.py" "$root/graphs"
"$root/pyg/bin/python" "$here/make_edge_graphs.py" "$root/graphs"
"$root/pyg/bin/python" "$here/make_link_graphs.py" "$root/graphs"
echo "peers are in $root"
