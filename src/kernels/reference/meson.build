# The plain kernels that the tests take as the oracle.
fast_sources += files('attention.c', 'reference.c')
