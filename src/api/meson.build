# The functions of gnnrun.h.
small_sources += files(
  'call.c',
  'contexts.c',
  'datasets.c',
  'models.c',
  'ranks.c',
  'samplers.c',
  'saved_models.c',
  'scripts.c',
)
