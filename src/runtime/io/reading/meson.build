# What the readers of all datasets share.
fast_sources += files('matrix.c', 'matrix_market.c', 'npz_atoms.c', 'npz_parts.c', 'scipy_npz.c')
