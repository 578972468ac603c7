-- Standardizes each column, as scikit-learn's StandardScaler.
-- Output: (x[i] - mean) / scale, by each column's mean and standard deviation in the [training
--   rows](tables.md#features). Those are found before training starts from fresh weights, and are saved with the
--   weights. `x` must be rows of nodes, edges or graphs that depend on no weight.
-- Parameters: `mean`, `scale`
local column_scales = require "language.column_scales"
local layer = require "language.layer"

return layer.needs_no_call(layer.define("standardize", { on_types = "each" }, function(p, _, x)
  return column_scales.apply(p, x, false)
end))
