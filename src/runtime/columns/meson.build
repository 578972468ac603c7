# A table's columns as a model gets them: fitted, matched by name, and checked for leaks.
fast_sources += files('conform.c', 'fitting.c', 'matching.c', 'reference_energies.c')
small_sources += files('leaks.c')
