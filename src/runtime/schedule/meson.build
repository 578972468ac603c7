# The order of a plan's steps, their groups, and the places of their results.
small_sources += files(
  'edge_groups.c',
  'layout.c',
  'schedule.c',
  'storage.c',
)
