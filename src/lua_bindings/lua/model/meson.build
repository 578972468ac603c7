# From a script's file to its model, and to the data that it wants.
lua_sources += files(
  'context.lua',
  'data.lua',
  'definition.lua',
  'energy.lua',
  'gnn.lua',
  'origin.lua',
  'links.lua',
  'progress.lua',
  'sampling.lua',
  'sandbox.lua',
  'saved.lua',
  'script.lua',
  'sizes.lua',
  'splits.lua',
  'subgraphs.lua',
  'task.lua',
)
