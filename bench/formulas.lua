-- Models whose work is on the edges, or in very wide products; `formula=NAME` chooses one.
-- train_formulas.py has the same ones for the peers, with the same names of weights.

local function dense(p, name, rows, width)
  return rows:linear(p:weight(name .. ".weight", { width, rows.width }), p:weight(name .. ".bias", { width }, "zeros"))
end

local function network(p, name, rows, width)
  return dense(p, name .. ".out", dense(p, name .. ".in", rows, width):relu(), width)
end

local layer_norm, relational = gnn.layer_norm(), gnn.rgcn { 64, aggregate = "sum", bias = false }

local function normed_network(p, g, name, rows, width)
  return p:call_copy(name .. ".norm", layer_norm, g, network(p, name, rows, width))
end

local layers = {}

function layers.gated(p, g, x, width)
  local gate = (g:src(dense(p, "query", x, width)) + g:dst(dense(p, "key", x, width))):sigmoid()
  return (dense(p, "skip", x, width) + g:mean(gate * g:src(dense(p, "value", x, width)))):relu()
end

function layers.gine(p, g, x, width)
  local received = g:sum((g:src(x) + dense(p, "edge", g:edge_features(), width)):relu())
  return normed_network(p, g, "update", x + received, width):relu()
end

layers["edge-conv"] = function(p, g, x, width)
  return g:max(network(p, "message", g:dst(x):concat(g:src(x) - g:dst(x)), width)):relu()
end

function layers.pna(p, g, x, width)
  local message = dense(p, "message", g:dst(x):concat(g:src(x)), width)
  local mean = g:mean(message)
  local deviation = ((g:mean(message ^ 2) - mean ^ 2):relu() + 1e-3):sqrt()
  local summary = mean:concat(g:min(message), g:max(message), deviation)
  return dense(p, "update", x:concat(summary, summary * ((g:degree() + 1):log() / 3)), width):relu()
end

function layers.filter(p, g, x, width)
  local filter = dense(p, "filter.out", dense(p, "filter.in", g:edge_features(), width):silu(), width)
  return x + dense(p, "update", g:sum(filter * g:src(dense(p, "value", x, width))):silu(), width)
end

function layers.relational(p, g, x)
  return p:call_copy("conv", relational, g, x):relu()
end

function layers.mesh(p, g, x, width)
  local state = dense(p, "edge", g:edge_features(), width)
  for step = 0, 3 do
    state = state + normed_network(p, g, "message" .. step, g:src(x):concat(g:dst(x), state), width)
    x = x + normed_network(p, g, "update" .. step, x:concat(g:sum(state)), width)
  end
  return x
end

function layers.wide(p, g, x, width)
  return (x + dense(p, "update", g:mean(g:src(x)), width)):relu()
end

local args = gnn.args
local body = layers[args.formula or "gated"]
local layer = gnn.layer(function(p, g, x) return body(p, g, x, x.width) end)
local model = { gnn.linear(args.width or 64), train = { optimizer = gnn.adam(0.001), eval_every = 0 } }
for _ = 1, args.depth or 2 do table.insert(model, layer {}) end
table.insert(model, gnn.linear(gnn.classes))
return gnn.model(model)
