-- Brings features to a size that a model can learn from.
-- Output: `"rows"` is `gnn.normalize "l1"`. `"columns"` is `gnn.standardize`, but leaves a column of 0 and 1 alone,
--   and makes a constant column 1. The default is `"rows"` for a bag of words: 16 or more columns of 0 and 1, or a
--   sparse array without negative numbers. Loaded weights keep the way that they were trained with. The shipped
--   models for nodes start with it, and take `scale=rows` or `scale=columns`.
-- Parameters: `mean`, `scale`
local column_scales = require "language.column_scales"
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"
local scope = require "language.scope"
local tensor = require "language.tensor"
local trace = require "language.trace"

---Weights keep the way that they were trained with.
---@param p Scope
---@param x Tensor
---@return "rows"|"columns"
local function choose(p, x)
  local build, run, name = trace.active().build, native.options, scope.state(p).prefix .. "mean"
  if build.step then return build.owners[name] and "columns" or "rows" end
  if run.load then return native.stored_shape(name)[1] and "columns" or "rows" end
  local node_type = column_scales.type_of_features(tensor.value(x, "gnn.scale_features"))
  return (run.resume and not run.loaded or node_type and native.has_counts(node_type)) and "rows" or "columns"
end

local rules = { options.one_of(nil, { "rows", "columns" }), on_types = "each" }

return layer.needs_no_call(layer.define("scale_features", rules, function(p, _, x, o)
  if (o[1] or choose(p, x)) == "rows" then return formulas.normalize(x, "l1") end
  return column_scales.apply(p, x, true)
end))
