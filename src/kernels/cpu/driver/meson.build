# Cuts a group into chunks and blocks, and calls its kernels on the threads.
tier_sources += files(
  'carries.c',
  'chunk.c',
  'groups.c',
  'schedule.c',
  'staging.c',
  'sweep.c',
)
