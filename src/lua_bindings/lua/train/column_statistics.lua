-- Fits the statistics of gnn.standardize to a split's training rows, before training starts.
local model = require "model.definition"
local native = require "native"
local step = require "train.step"
local trace = require "language.trace"

---The statistics take effect when the parameters are next reset.
---@param compiled Compiled
---@param split Split?
return function(compiled, split)
  local trainer, computed = compiled.trainer, {} ---@type Trainer, ColumnScale[]
  for _, scale in ipairs(compiled.column_scales) do
    scale.split = split
    if scale.node_type then trainer:fit_column_scale(scale, scale.node_type) else computed[#computed + 1] = scale end
  end
  if not computed[1] then return end
  local function formula(g, x)
    model.apply(compiled.model, g, x)
    local inputs = {}
    for _, scale in ipairs(trace.active().column_scales) do
      if scale.means == (computed[#inputs + 1] or {}).means then inputs[#inputs + 1] = scale.input end
    end
    return table.unpack(inputs)
  end
  trainer:reset(0)
  native.confined(trace.handle_error, step.once, compiled, formula, function(planned)
    for i, scale in ipairs(computed) do trainer:fit_column_scale(scale, planned.trainer, i) end
  end)
end
