# The passes that rewrite a program.
small_sources += files(
  'attention.c',
  'backward.c',
  'distribute.c',
  'edge_algebra.c',
  'edge_types.c',
  'epilogue.c',
  'order.c',
  'precision.c',
  'prune.c',
  'raise.c',
  'samples.c',
  'shared_factors.c',
  'simplify.c',
  'sparse.c',
  'sweep_steps.c',
  'sweeps.c',
)
