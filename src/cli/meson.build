# The command, which sees only gnnrun.h.
cli_sources = files(
  'bar.c',
  'cache.c',
  'collections.c',
  'command_line.c',
  'console.c',
  'editor.c',
  'info.c',
  'interrupt.c',
  'job.c',
  'main.c',
  'model_info.c',
  'options.c',
  'partition.c',
  'predict.c',
  'repl.c',
  'results.c',
  'sweep.c',
  'sweep_table.c',
  'watch.c',
  'watcher.c',
)
download_sources = files('download.c')
