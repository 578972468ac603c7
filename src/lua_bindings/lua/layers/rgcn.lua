-- Schlichtkrull and others' relational GCN, as PyG's RGCNConv.
-- Output: x[i] W_root + b + the sum over edge types r of (aggregate over r's j → i of x[j]) W_r. With `bases`, each
--   W_r is a mixture of that many matrices. `relations` defaults to the dataset's number.
-- Parameters: `weight`, `comp`, `root`, `bias`
local errors = require "util.errors"
local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"
local trace = require "language.trace"
local typed = require "language.typed"

---@param x any a tensor or a table of node types
---@return integer
local function shared_width(x)
  if not typed.is(x) then return x.width end
  local width ---@type integer
  typed.map(x, function(rows)
    if width and rows.width ~= width then
      errors.fail("it needs all node types at one width, not %d and %d; put gnn.linear before it", width, rows.width)
    end
    width = rows.width
    return rows
  end)
  return width
end

return layer.define("rgcn", {
  options.width(),
  relations = options.integer(nil, 1),
  bases = options.integer(nil, 1),
  aggregate = options.aggregate "mean",
  root_weight = options.boolean(true),
  bias = options.boolean(true),
  on_types = "together",
}, function(p, g, x, o)
  local relations, inputs = o.relations or g.relations, shared_width(x)
  if o.relations then trace.active().build.relations = o.relations end
  if relations < g.relations then errors.fail("it has %d relations, but the dataset has %d", relations, g.relations) end
  local weights = p:weight("weight", { o.bases or relations, inputs, o[1] })
  if o.bases then
    weights = p:weight("comp", { relations, o.bases }):linear(weights:reshape { o.bases, inputs * o[1] }:transpose())
  end
  local side_by_side = weights:reshape { relations * inputs, o[1] }:transpose()
  local function convolve(own, node_type)
    local out = o.root_weight and own:linear(p:weight("root", { inputs, o[1] }):transpose()) or nil
    for r = 0, g.relations - 1 do
      local edges = g:relation(r)
      if edges.receivers == node_type then
        local term = edges[o.aggregate](edges, edges:src(x)):linear(side_by_side:slice(r * inputs, inputs))
        out = out and out + term or term
      end
    end
    out = out or own:linear(side_by_side:slice(0, inputs) * 0)
    return formulas.add_bias(p, out, o.bias)
  end
  return typed.is(x) and typed.map(x, convolve) or convolve(x)
end)
