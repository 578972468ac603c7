# Makes plans, and explains them.
small_sources += files(
  'explain.c',
  'layers.c',
  'planner.c',
)
