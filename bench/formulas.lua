-- Models whose work is on the edges, or in very wide products; `formula=NAME` chooses one.
-- train_formulas.py has the same ones for the peers, with the same names of weights.

local function dense(p, name, rows, width)
  return rows:linear(p:weight(name .. ".weight", { width, rows.width }), p:weight(name .. ".bias", { width }, "zeros"))
end

local function network(p, name, rows, width)
  return dense(p, name .. ".out", dense(p, name .. ".in", rows, width):relu(), width)
end

local function normed_network(p, name, rows, width)
  local out = network(p, name, rows, width)
  local centred = out - out:mean()
  return centred / ((centred ^ 2):mean() + 1e-5):sqrt() * p:weight(name .. ".norm.weight", { width }, "ones")
    + p:weight(name .. ".norm.bias", { width }, "zeros")
end

local layers = {}

function layers.gated(p, g, x, width)
  local gate = (g:src(dense(p, "query", x, width)) + g:dst(dense(p, "key", x, width))):sigmoid()
  return (dense(p, "skip", x, width) + g:mean(gate * g:src(dense(p, "value", x, width)))):relu()
end

function layers.gine(p, g, x, width)
  local received = g:sum((g:src(x) + dense(p, "edge", g:edge_features(), width)):relu())
  return normed_network(p, "update", x + received, width):relu()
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

function layers.relational(p, g, x, _, own)
  return p:call("conv", own.rgcn, g, x):relu()
end

function layers.mesh(p, g, x, width)
  local state = dense(p, "edge", g:edge_features(), width)
  for step = 0, 3 do
    state = state + normed_network(p, "message" .. step, g:src(x):concat(g:dst(x), state), width)
    x = x + normed_network(p, "update" .. step, x:concat(g:sum(state)), width)
  end
  return x
end

function layers.wide(p, g, x, width)
  return (x + dense(p, "update", g:mean(g:src(x)), width)):relu()
end

local args = gnn.args
local body, width = layers[args.formula or "gated"], args.width or 64
local layer = gnn.layer(function(p, g, x, own) return body(p, g, x, width, own) end)
local model = { gnn.linear(width), train = { optimizer = gnn.adam(0.001), eval_every = 0 } }
for _ = 1, args.depth or 2 do
  table.insert(model, layer { rgcn = gnn.rgcn { width, aggregate = "sum", bias = false } })
end
table.insert(model, gnn.linear(gnn.classes))
return gnn.model(model)
