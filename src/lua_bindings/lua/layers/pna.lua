-- Corso and others' principal neighbourhood aggregation, as PyG's PNAConv with one layer before and after.
-- Output: Linear layers of x[i] beside each scaler of each aggregator over j → i of linear(x[i] beside x[j]), in each
--   of the `towers`. The scalers compare a node's degree with the mean of the training nodes', which is saved with
--   the weights.
-- Parameters: `pre_nns.K.0.*`, `post_nns.K.0.*`, `lin.*`, `edge_encoder.*`, `aggr_module.*`
local column_scales = require "language.column_scales"
local errors = require "util.errors"
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"
local tensor = require "language.tensor"

---A message is `own + sent`. The receiver's part is the same for all its edges, so it is added afterwards.
---@param g Graph
---@param name string
---@param own Tensor
---@param sent Tensor
---@return Tensor
local function aggregate(g, name, own, sent)
  if name == "sum" then return g:sum(sent) + own * g:degree() end
  if name ~= "std" and name ~= "var" then return g[name](g, sent) + tensor.where(g:degree(), own, 0) end
  local variance = g:mean(sent ^ 2) - g:mean(sent) ^ 2
  return name == "var" and variance or tensor.where(variance - 1e-5, variance:clamp_min(1e-5):sqrt(), 0)
end

---@param p Scope
---@param g Graph
---@return table<string, Tensor>
local function degree_scalers(p, g)
  local degree, least_one = g:degree(), g:degree():clamp_min(1)
  local mean = column_scales.mean(p, "aggr_module.avg_deg_lin", degree):clamp_min(1e-12)
  local mean_log = column_scales.mean(p, "aggr_module.avg_deg_log", (degree + 1):log()):clamp_min(1e-12)
  return {
    amplification = (degree + 1):log() / mean_log, attenuation = mean_log / (least_one + 1):log(),
    linear = degree / mean, inverse_linear = mean / least_one,
  }
end

local AGGREGATOR = options.one_of(nil, { "sum", "mean", "min", "max", "var", "std" })
local SCALER = options.one_of(nil, { "identity", "amplification", "attenuation", "linear", "inverse_linear" })

return layer.define("pna", {
  options.width(),
  aggregators = options.list_of({ "mean", "min", "max", "std" }, AGGREGATOR),
  scalers = options.list_of({ "identity", "amplification", "attenuation" }, SCALER),
  towers = options.integer(1, 1, native.limits.heads),
  divide_input = options.boolean(false),
  edge_features = options.boolean(false),
}, function(p, g, x, o)
  if o[1] % o.towers > 0 or o.divide_input and x.width % o.towers > 0 then
    errors.fail("%d towers cannot share a width of %d", o.towers, o[1] % o.towers > 0 and o[1] or x.width)
  end
  local width, scalers, towers = o.divide_input and x.width // o.towers or x.width, degree_scalers(p, g), {}
  local e = o.edge_features and formulas.linear(p, "edge_encoder.", g:edge_features(), width, true)
  local inputs = (e and 3 or 2) * width
  for t = 0, o.towers - 1 do
    local h, init = o.divide_input and x:slice(t * width, width) or x, { uniform = 1 / math.sqrt(inputs) }
    local w = p:weight(("pre_nns.%d.0.weight"):format(t), { width, inputs }, init)
    local own = h:linear(w:slice(0, width), p:weight(("pre_nns.%d.0.bias"):format(t), { width }, init))
    local sent, all = g:src(h:linear(w:slice(width, width))), nil
    if e then sent = sent + e:linear(w:slice(2 * width, width)) end
    for _, name in ipairs(o.aggregators) do
      all = all and all:concat(aggregate(g, name, own, sent)) or aggregate(g, name, own, sent)
    end
    for _, name in ipairs(o.scalers) do h = h:concat(scalers[name] and all * scalers[name] or all) end
    towers[t + 1] = formulas.linear(p, ("post_nns.%d.0."):format(t), h, o[1] // o.towers, true)
  end
  return formulas.linear(p, "lin.", towers[1]:concat(table.unpack(towers, 2)), o[1], true)
end)
