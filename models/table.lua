-- The model to start with on tables of nodes and edges: for classes or amounts, of nodes, edges or graphs.
local args = gnn.args
local hidden, depth, dropout = args.hidden or 64, args.layers or 2, args.dropout or 0.2
local classes = gnn.classes

local MOST_EDGE_TYPES = 16 -- that get weights of their own
local standardize, normalize = gnn.scale_features "columns", gnn.layer_norm()

---Amounts often span many powers of ten, so each column comes with its logarithm, which keeps 0 and 1.
local function scaled(p, name, g, x)
  local size = x:abs()
  return p:call_copy(name, standardize, g, x:concat(x / size:clamp_min(1e-20) * (size + 1):log() / math.log(2)))
end

local function linear(p, name, x, width, init)
  local weight = p:weight(name .. ".weight", { width, x.width }, init or "glorot")
  return x:linear(weight, p:weight(name .. ".bias", { width }, "zeros"))
end

local function beside(x, y)
  return x and x:concat(y) or y
end

---Each relation in each direction, with its edges' scaled features. Without node types, the one type is "".
local function list_routes(p, g)
  local routes, is_split = {}, g:has "edge_types" and (g.types[1] or g.relations <= MOST_EDGE_TYPES)
  for r = 0, is_split and g.relations - 1 or 0 do
    local forward = is_split and g:relation(r) or g
    local edges = forward:has "edge_features" and forward:edge_features() or nil
    if g.weighted then edges = beside(edges, forward:weights()) end
    edges = edges and scaled(p, "edges." .. r, g, edges)
    for _, graph in ipairs { forward, forward:reverse() } do
      routes[#routes + 1] = { graph = graph, edges = edges, from = graph.senders or "", to = graph.receivers or "" }
    end
  end
  return routes
end

---A node starts from its own columns, and from how many edges it has of each kind.
local function encode(p, g, x, routes, name, t)
  local own = name == "" and g or g:type(name)
  local inputs = own:has "features" and (name == "" and x or x[name]) or nil
  for _, route in ipairs(routes) do
    if route.to == name then inputs = beside(inputs, route.graph:degree()) end
  end
  return inputs and linear(p, "input." .. t, scaled(p, "nodes." .. t, g, inputs), hidden)
end

---Adds to each node what it makes of itself and of its neighbours, whose part starts at zero.
local function exchange(p, g, h, routes, names, prefix)
  local normal, inputs = {}, {}
  for t, name in ipairs(names) do
    normal[name] = h[name] and p:call_copy(prefix .. "norm." .. t, normalize, g, h[name])
    inputs[name] = h[name] and linear(p, prefix .. "self." .. t, h[name]:concat(normal[name]), hidden)
  end
  for r, route in ipairs(routes) do
    local messages = route.graph:src(normal[route.from])
    if route.edges then messages = (messages + linear(p, prefix .. "edges." .. r, route.edges, hidden)):relu() end
    local received = linear(p, prefix .. "route." .. r, route.graph:mean(messages), hidden, "zeros")
    inputs[route.to] = inputs[route.to] + received
  end
  for t, name in ipairs(names) do
    h[name] = h[name] and h[name] + linear(p, prefix .. "update." .. t, inputs[name]:relu():dropout(dropout), hidden)
  end
end

local network = gnn.layer(function(p, g, x)
  local names, routes, h, pooled = g.types[1] and g.types or { "" }, list_routes(p, g), {}, nil
  for t, name in ipairs(names) do h[name] = encode(p, g, x, routes, name, t) end
  for layer = 1, depth do exchange(p, g, h, routes, names, ("layers.%d."):format(layer)) end
  if g:has "graph_targets" then
    for _, name in ipairs(names) do
      local size = h[name] and g:pool(h[name]:slice(0, 1):detach() * 0 + 1, "sum")
      if size then pooled = beside(pooled, g:pool(h[name], "mean"):concat(g:pool(h[name], "max"), (size + 1):log())) end
    end
    return linear(p, "output", linear(p, "graph", pooled, hidden):relu(), classes)
  end
  if g:has "edge_targets" then
    local own = g.target_relation and g:relation(g.target_relation) or g
    local sent, received = own:src(h[own.senders or ""]), own:dst(h[own.receivers or ""])
    local inputs = sent:concat(received, sent * received)
    if own:has "edge_features" then inputs = inputs:concat(scaled(p, "target_edges", g, own:edge_features())) end
    return linear(p, "output", linear(p, "edge", inputs, hidden):relu(), classes)
  end
  return linear(p, "output", h[g.target_type or ""], classes)
end)

return gnn.model {
  network { name = "table" },
  train = {
    task = args.task, metric = args.metric,
    select = args.select or "loss", -- so that the probabilities are not overconfident
    epochs = args.epochs or 400, patience = args.patience or 60,
    optimizer = gnn.adamw { lr = args.lr or 0.005, weight_decay = args.weight_decay or 0.1 },
  },
}
