# The kernels of all other steps.
tier_sources += files(
  'aggregate.c',
  'attention.c',
  'axes.c',
  'dot.c',
  'draws.c',
  'elementwise.c',
  'messages.c',
  'reducers.c',
  'rows.c',
  'softmax.c',
  'update.c',
)
