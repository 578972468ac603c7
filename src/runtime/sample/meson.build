# Neighbour sampling and subgraphs.
fast_sources += files('draws.c', 'sampler.c', 'subgraphs.c')
