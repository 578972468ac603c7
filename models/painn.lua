-- PaiNN, of Schütt and others, "Equivariant message passing for the prediction of tensorial properties and molecular
-- spectra" (2021). It is a force field, for frames of atoms in extended XYZ. Each atom has scalars s, and vectors v
-- that turn with the molecule, which are held as a tensor for each axis. The paper has hidden=128 waves=20, which on a
-- thousand frames takes longer and overfits more.
local args = gnn.args
local hidden, depth, radius = args.hidden or 64, args.layers or 3, args.radius or 5

local function dense(p, name, x, width)
  return x:linear(p:weight(name .. ".weight", { width, x.width }), p:weight(name .. ".bias", { width }, "zeros"))
end

local function silu(x) return x * x:sigmoid() end

local function dot(a, b) return a[1] * b[1] + a[2] * b[2] + a[3] * b[3] end

local frequencies = {}
for n = 1, args.waves or 10 do frequencies[n] = n * math.pi / radius end

-- The vectors start as zeros, which is nil here.
local function send_messages(p, name, g, s, v, edges)
  local inner = silu(dense(p, name .. ".inner", s, hidden))
  local function message(part)
    local filter = edges.basis:linear(p:weight(("%s.%s.filter"):format(name, part), { hidden, edges.basis.width }))
    return g:src(dense(p, name .. "." .. part, inner, hidden)) * filter
  end
  local along, carried, moved = message "along", v and message "carried", {}
  for axis = 1, 3 do
    local sent = along * edges.direction:slice(axis - 1, 1)
    moved[axis] = v and v[axis] + g:sum(sent + carried * g:src(v[axis])) or g:sum(sent)
  end
  return s + g:sum(message "scalars"), moved
end

-- Nothing reads the last vectors.
local function update(p, name, s, v, is_last)
  local u, w = {}, {}
  for axis = 1, 3 do
    u[axis] = v[axis]:linear(p:weight(name .. ".u", { hidden, hidden }))
    w[axis] = v[axis]:linear(p:weight(name .. ".w", { hidden, hidden }))
  end
  local inner = silu(dense(p, name .. ".inner", s:concat((dot(w, w) + 1e-8):sqrt()), hidden))
  s = s + dense(p, name .. ".shift", inner, hidden) + dense(p, name .. ".scale", inner, hidden) * dot(u, w)
  if is_last then return s end
  local gate = dense(p, name .. ".gate", inner, hidden)
  return s, { v[1] + gate * u[1], v[2] + gate * u[2], v[3] + gate * u[3] }
end

local network = gnn.layer(function(p, g, atomic_numbers)
  local s, v = atomic_numbers:lookup(p:weight("embedding", { 119, hidden }, { normal = 1 })), nil
  local vectors = g:vectors()
  local distance = vectors:dot(vectors):sqrt()
  local cutoff = 0.5 * (distance * (math.pi / radius)):cos() + 0.5
  -- The last column stands for each filter's bias, which must fade at the cutoff too.
  local basis = ((distance * gnn.constant(frequencies)):sin() * (cutoff / distance)):concat(cutoff)
  local edges = { basis = basis, direction = vectors / distance }
  for i = 0, depth - 1 do
    s, v = send_messages(p, "messages." .. i, g, s, v, edges)
    s, v = update(p, "updates." .. i, s, v, i == depth - 1)
  end
  return dense(p, "readout.1", silu(dense(p, "readout.0", s, math.max(hidden // 2, 1))), 1)
end)

return gnn.model {
  network { name = "painn" }, gnn.pool "sum",
  data = { radius = radius },
  train = {
    task = "energy", loss = args.loss or "mae",
    loss_weights = { energy = args.energy_weight, forces = args.force_weight, stress = args.stress_weight },
    epochs = args.epochs or 300, batch_size = args.batch_size or 8,
    optimizer = gnn.adam { lr = args.lr or 0.005, weight_decay = args.weight_decay or 0 },
    schedule = gnn.cosine_decay { warmup = 1, final = 0.005 },
  },
}
