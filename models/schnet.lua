-- SchNet, of Schütt and others, "SchNet: a continuous-filter convolutional neural network for modeling quantum
-- interactions" (2017), with a cosine cutoff. It is a force field, for frames of atoms in extended XYZ.
local args = gnn.args
local hidden, depth, radius = args.hidden or 128, args.layers or 6, args.radius or 5
local gaussians = args.gaussians or 25

local function shifted_softplus(x) return x:softplus() - math.log(2) end

local function dense(p, name, x, width)
  return x:linear(p:weight(name .. ".weight", { width, x.width }), p:weight(name .. ".bias", { width }, "zeros"))
end

local function two_layers(p, name, x, inner, outer)
  return dense(p, name .. ".1", shifted_softplus(dense(p, name .. ".0", x, inner)), outer)
end

local centres, spacing = {}, radius / (gaussians - 1)
for i = 1, gaussians do centres[i] = (i - 1) * spacing end

local network = gnn.layer(function(p, g, atomic_numbers)
  local x = atomic_numbers:lookup(p:weight("embedding", { 119, hidden }, { normal = 1 }))
  local vectors = g:vectors()
  local distance = vectors:dot(vectors):sqrt()
  local offsets = (distance - gnn.constant(centres)) / (2 * spacing)
  local basis = (-0.5 * offsets * offsets):exp()
  local cutoff = 0.5 * (distance * (math.pi / radius)):cos() + 0.5
  for i = 0, depth - 1 do
    local name = "interactions." .. i
    local filter = two_layers(p, name .. ".filter", basis, hidden, hidden) * cutoff
    local sent = x:linear(p:weight(name .. ".send.weight", { hidden, hidden }))
    local received = g:sum(g:src(sent) * filter) + g:reverse():sum(g:dst(sent) * filter)
    x = x + two_layers(p, name .. ".update", received, hidden, hidden)
  end
  return two_layers(p, "readout", x, math.max(hidden // 2, 1), 1)
end)

return gnn.model {
  network { name = "schnet" }, gnn.pool "sum",
  data = { radius = radius, half = true }, -- a pair has one filter, which serves both directions
  train = {
    task = "energy", loss = args.loss or "mae",
    loss_weights = { energy = args.energy_weight, forces = args.force_weight, stress = args.stress_weight },
    epochs = args.epochs or 300, batch_size = args.batch_size or 8,
    optimizer = gnn.adam { lr = args.lr or 0.001, weight_decay = args.weight_decay or 0 },
    schedule = gnn.cosine_decay { warmup = 1, final = 0.005 },
  },
}
