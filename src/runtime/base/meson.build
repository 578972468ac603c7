# Memory, errors, limits, text, random numbers and ranks.
fast_sources += files(
  'allocator.c',
  'csr.c',
  'dictionary.c',
  'error.c',
  'forking.c',
  'pool.c',
  'random.c',
  'ranks.c',
  'region.c',
  'text.c',
  'words.c',
)
small_sources += files('free_memory.c', 'limits.c')
mpi_sources = files('mpi_module.c')
