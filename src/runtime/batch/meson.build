# What a plan binds to: the rows, sparse matrices and inputs of a part of a dataset.
fast_sources += files('batch.c', 'degrees.c', 'edge_types.c', 'halo.c', 'inputs.c', 'links.c', 'matrices.c', 'prepare.c')
