# Tensors, graphs and layers: what a formula is written with.
lua_sources += files(
  'activations.lua',
  'arguments.lua',
  'axes.lua',
  'column_scales.lua',
  'formulas.lua',
  'graph.lua',
  'layer.lua',
  'optimizers.lua',
  'reducers.lua',
  'schema.lua',
  'scope.lua',
  'shape.lua',
  'tensor.lua',
  'trace.lua',
  'typed.lua',
)
