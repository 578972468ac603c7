# A dataset in memory, its schema, and the changes that are made to it.
fast_sources += files(
  'arrays.c',
  'change.c',
  'classes.c',
  'dataset.c',
  'edges.c',
  'encoding.c',
  'features.c',
  'ids.c',
  'made_features.c',
  'names.c',
  'pairs.c',
  'partition.c',
  'random_walks.c',
  'schema.c',
  'share.c',
  'statistics.c',
  'summary.c',
  'targets.c',
)
small_sources += files('table_options.c')
