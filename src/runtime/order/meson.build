# Orders of nodes, and how a device divides a sparse matrix.
fast_sources += files('communities.c', 'division.c', 'node_order.c', 'portrait.c', 'tiles.c', 'windows.c')
