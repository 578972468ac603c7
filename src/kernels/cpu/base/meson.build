# Vectors, and the contract between the driver and the kernels.
fast_sources += files('lookahead.c')
