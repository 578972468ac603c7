# NumPy's files, and pickles.
fast_sources += files('npy.c', 'npz.c', 'npz_writer.c', 'numbers.c', 'pickled.c')
small_sources += files('pickle.c')
