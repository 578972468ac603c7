-- Buffers that hold statistics of the training rows, as gnn.standardize has. train/column_statistics.lua fits them.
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
---@field scales integer?
---@field keeps_flags boolean?
---@field split Split?

---@param value Value
---@return integer?
function column_scales.type_of_features(value)
  local program = trace.program()
  local _, _, rows, _, _, number = program:describe(value)
  local is_stored = rows == "nodes" and native.dataset.types[number + 1].features > 0
  return is_stored and program:features(number) == value and number or nil
end

---@param x Tensor
---@param scale table a ColumnScale, but for its input
local function ask_for(x, scale)
  local active, value = trace.active(), tensor.value(x, "gnn.standardize")
  local _, _, rows = trace.program():describe(value)
  if not rows or rows == "pairs" or #x.shape > 1 then
    errors.fail "it needs rows of one axis, for nodes, edges or graphs"
  end
  if trace.program():depends_on(value) then
    errors.fail "it takes the data's columns, or a formula of them without weights; gnn.batch_norm takes what is learnt"
  end
  local is_new = not active.training
  for _, known in ipairs(active.column_scales) do is_new = is_new and known.means ~= scale.means end
  scale.input, scale.node_type = x, column_scales.type_of_features(value)
  if is_new then table.insert(active.column_scales, scale) end
end

---@param p Scope
---@param x Tensor
---@param keeps_flags boolean
---@return Tensor
function column_scales.apply(p, x, keeps_flags)
  local mean, scale = p:buffer("mean", { x.width }, "zeros"), p:buffer("scale", { x.width }, "ones")
  ask_for(x, { means = scope.index_of(p, "mean"), scales = scope.index_of(p, "scale"), keeps_flags = keeps_flags })
  return (x - mean) / scale
end

---A buffer with each column's mean.
---@param p Scope
---@param name string
---@param x Tensor
---@return Tensor
function column_scales.mean(p, name, x)
  local mean = p:buffer(name, { x.width }, "ones")
  ask_for(x, { means = scope.index_of(p, name) })
  return mean
end

return column_scales
