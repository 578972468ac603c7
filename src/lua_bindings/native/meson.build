# The C functions that the Lua modules call.
small_sources += files(
  'charts.c',
  'datasets.c',
  'facts.c',
  'files.c',
  'functions.c',
  'losses.c',
  'models.c',
  'modules.c',
  'samples.c',
  'saved_models.c',
  'steps.c',
  'tracing.c',
  'training.c',
)
