# A plan as data, and what the passes and the scheduler share.
small_sources += files(
  'costs.c',
  'plan.c',
  'rewrite.c',
  'settings.c',
  'sparse_kernels.c',
)
