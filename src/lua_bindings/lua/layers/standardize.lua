-- scikit-learn's StandardScaler, fitted to the training rows.
local column_scales = require "language.column_scales"
local layer = require "language.layer"

return layer.needs_no_call(layer.define("standardize", { on_types = "each" }, function(p, _, x)
  return column_scales.apply(p, x, false)
end))
