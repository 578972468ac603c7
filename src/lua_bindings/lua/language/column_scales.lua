-- The formula of gnn.standardize. train/column_statistics.lua fits its means and scales.
local errors = require "util.errors"
local native = require "native"
local scope = require "language.scope"
local tensor = require "language.tensor"
local trace = require "language.trace"

local column_scales = {}

---@class ColumnScale
---@field input Tensor
---@field node_type integer? whose stored features that is
---@field means integer the buffer's index
---@field scales integer
---@field keeps_flags boolean
---@field split Split?

---@param value Value
---@return integer?
function column_scales.type_of_features(value)
  local program = trace.program()
  local _, _, rows, _, _, number = program:describe(value)
  local is_stored = rows == "nodes" and native.dataset.types[number + 1].features > 0
  return is_stored and program:features(number) == value and number or nil
end

---@param p Scope
---@param x Tensor
---@param keeps_flags boolean
---@return Tensor
function column_scales.apply(p, x, keeps_flags)
  local active, value = trace.active(), tensor.value(x, "gnn.standardize")
  local _, _, rows = trace.program():describe(value)
  if not rows or rows == "pairs" or #x.shape > 1 then
    errors.fail "it needs rows of one axis, for nodes, edges or graphs"
  end
  if trace.program():reads_parameters(value) then
    errors.fail "it takes the data's columns, or a formula of them without weights; gnn.batch_norm takes what is learnt"
  end
  local mean, scale = p:buffer("mean", { x.width }, "zeros"), p:buffer("scale", { x.width }, "ones")
  local means = scope.index_of(p, "mean")
  local is_new = not active.training
  for _, known in ipairs(active.column_scales) do is_new = is_new and known.means ~= means end
  if is_new then
    table.insert(active.column_scales, {
      input = x, node_type = column_scales.type_of_features(value), means = means,
      scales = scope.index_of(p, "scale"), keeps_flags = keeps_flags,
    })
  end
  return (x - mean) / scale
end

return column_scales
