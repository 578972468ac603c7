# From a user's tables to a dataset.
fast_sources += files(
  'assembly.c',
  'edge_file.c',
  'edge_table.c',
  'held_out_table.c',
  'id_columns.c',
  'ids.c',
  'node_file.c',
  'split_file.c',
  'table_features.c',
)
small_sources += files(
  'edge_roles.c',
  'label_roles.c',
  'node_features.c',
  'node_roles.c',
  'pair_file.c',
  'recipe.c',
  'roles.c',
  'table_labels.c',
  'table_reading.c',
  'two_kinds.c',
)
