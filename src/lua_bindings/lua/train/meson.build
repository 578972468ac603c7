# Compiling a model, its epochs, and a script's own loop.
lua_sources += files(
  'array.lua',
  'checkpoint.lua',
  'column_statistics.lua',
  'compile.lua',
  'dataset.lua',
  'epoch_log.lua',
  'epochs.lua',
  'groups.lua',
  'loop.lua',
  'step.lua',
  'step_trainers.lua',
)
