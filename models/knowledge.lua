-- Knowledge-graph completion. A decoder scores a triple from the embeddings of its head, its relation and its tail:
-- decoder=complex (Trouillon and others, 2016), distmult (Yang and others, 2015), transe (Bordes and others, 2013) or
-- rotate (Sun and others, 2019). With encoder=N, the nodes' embeddings first pass through N relational layers.
local args = gnn.args
local hidden, dropout, penalty = args.hidden or 400, args.dropout or 0.2, args.penalty or 0.005

-- A row holds its complex numbers' real parts, and then their imaginary parts.
local function parts(x)
  return x:slice(0, x.width // 2), x:slice(x.width // 2, x.width // 2)
end

local function times(x, re, im)
  local x_re, x_im = parts(x)
  return (x_re * re - x_im * im):concat(x_re * im + x_im * re)
end

---@param a gnn.Tensor
---@param b gnn.Tensor
---@return gnn.Tensor
local function distance(a, b)
  return (((a - b) ^ 2):sum() + 1e-6):sqrt()
end

---@type table<string, fun(head: gnn.Tensor, relation: gnn.Tensor, tail: gnn.Tensor): gnn.Tensor>
local decoders = {
  distmult = function(head, relation, tail) return tail:dot(head * relation) end,
  complex = function(head, relation, tail) return tail:dot(times(head, parts(relation))) end,
  transe = function(head, relation, tail) return -distance(head + relation, tail) end,
  rotate = function(head, relation, tail)
    local angle = parts(relation) * math.pi
    return -distance(times(head, angle:cos(), angle:sin()), tail)
  end,
}
local decode = decoders[args.decoder or "complex"] or error "decoder must be complex, distmult, transe or rotate"

local decoder = gnn.layer(function(p, g, x)
  local triples = g:pairs()
  local head, tail = triples:src(x), triples:dst(x)
  local relation = triples:relation_rows(p:weight("relations", { triples.relations, x.width }, { normal = 0.1 }))
  -- The cubes are Lacroix and others' N3 penalty (2018).
  p:add_loss(penalty * (head:abs() ^ 3 + relation:abs() ^ 3 + tail:abs() ^ 3):sum():mean_rows())
  return decode(head:dropout(dropout), relation:dropout(dropout), tail)
end)

-- Messages go both ways, and half the edges are dropped, so that a triple cannot be read off its own edge.
local function relational_layer()
  local options = { hidden, bases = args.bases or 8, root_weight = false }
  local forth, back = gnn.rgcn(options), gnn.rgcn(options)
  return gnn.layer(function(p, g, x)
    local some = g:drop_edges(0.5)
    return x + (p:call(0, forth, some, x) + p:call(1, back, some:reverse(), x)):tanh()
  end) {}
end

local model = { gnn.embedding { hidden, std = 0.1 } }
for _ = 1, args.encoder or 0 do table.insert(model, relational_layer()) end
table.insert(model, decoder())

model.train = {
  task = "link",
  link = { triples = true, val = args.val or 0.05, test = args.test or 0.1, time = args.time,
    negatives = args.negatives },
  loss = "cross_entropy",
  metric = args.metric or "filtered_mrr",
  epochs = args.epochs or 100,
  patience = args.patience or 15,
  batch_size = args.batch_size or 512,
  optimizer = gnn.adam { lr = args.lr or 0.005, weight_decay = args.weight_decay or 0 },
  schedule = gnn.plateau { factor = 0.5, patience = 4 },
}
return gnn.model(model)
