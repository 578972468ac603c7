-- The task "energy": a model gives each graph of atoms its energy, and the forces and the stress are its derivatives.
local errors = require "util.errors"
local graph = require "language.graph"
local native = require "native"
local options = require "util.options"
local tensor = require "language.tensor"
local trace = require "language.trace"

local dataset = native.dataset

---@class LossWeights
---@field energy number
---@field forces number
---@field stress number

local energy = {}

---@type Rules
local WEIGHT_RULES = {
  energy = options.not_negative(0.02), forces = options.not_negative(0.98), stress = options.not_negative(10),
}

---Checks the tables of a model that has this task or its weights, and fills in the defaults.
---@param train TrainOptions
---@param data DataOptions
function energy.check(train, data)
  local function refuse_if(holds, option, message)
    if holds then errors.fail_at(options.site_of(option), message) end
  end
  refuse_if(train.task ~= "energy", "loss_weights", 'train: loss_weights needs task = "energy"')
  refuse_if(train.loop or train.sample, "task", 'train: the task "energy" has no loop of its own, and no samples')
  refuse_if(train.own_loss and train.loss_weights, "loss_weights", "train: loss_weights is for the built-in losses")
  refuse_if(not data.radius, "task", 'train: the task "energy" needs a cutoff, as in data = { radius = 5 }')
  refuse_if(data.nearest, "nearest", "data: with nearest, the energy would jump where two neighbours change places")
  for _, name in ipairs { "drop_loops", "mirror", "merge", "features" } do
    refuse_if((data --[[@as table]])[name], name, ("data: a force field takes no %s"):format(name))
  end
  train.loss_weights = options.check("loss_weights", train.loss_weights or {}, WEIGHT_RULES)
end

---The energy's derivative by each edge's vector.
---@param output Tensor in the targets' units
---@param site Site?
---@return Tensor derivative
---@return Tensor vectors
function energy.differentiate(output, site)
  local program, value, vectors = trace.program(), tensor.value(output, "gnn.model"), graph.new():vectors()
  local text, width, rows = program:describe(value)
  if rows ~= "graphs" or width ~= 1 then
    errors.fail_at(site, 'a force field gives one energy for each graph, not %s; end it with gnn.linear(1), '
      .. 'gnn.pool "sum"', text)
  end
  if not program:depends_on(value, tensor.value(vectors, "g:vectors")) then
    errors.fail_at(site, "a force field's energy must depend on g:vectors()")
  end
  return tensor.gradient(output, vectors), vectors
end

---@param output Tensor in the targets' units
---@param site Site?
---@return Tensor forces on each atom
---@return Tensor strain_derivative of each graph: its stress times its volume, as nine numbers
function energy.derivatives(output, site)
  local g, pull, vectors = graph.new(), energy.differentiate(output, site)
  local outer = (vectors:reshape { 3, 1 } * pull:reshape { 1, 3 }):flatten()
  return g:sum(pull) - g:reverse():sum(pull), g:pool(g:sum(outer))
end

---@return Tensor
function energy.known_forces()
  if not dataset.has_forces then return tensor.absent(dataset.name .. " has no forces") end
  return tensor.new(trace.program():of_atoms "forces")
end

---The built-in loss of each graph, as a function that takes what a script's own does.
---@param weights LossWeights
---@param kind string "mse" or "mae"
---@param strain_derivative Tensor
---@return fun(output: Tensor, y: Tensor, g: Graph, forces: Tensor, known_forces: Tensor): Tensor
function energy.loss(weights, kind, strain_derivative)
  local function cost(miss) return (kind == "mae" and miss:abs() or miss * miss):mean() end
  return function(output, y, g, forces, known_forces)
    local each = cost(output - y) * weights.energy
    if dataset.has_forces and weights.forces > 0 then
      each = each + g:pool(cost(forces - known_forces), "mean") * weights.forces
    end
    if not dataset.has_stresses or weights.stress == 0 then return each end
    local known = tensor.new(trace.program():of_atoms "stresses") -- and then 1 over the volume, or all zeros
    return each + cost(strain_derivative * known:slice(9, 1) - known:slice(0, 9)) * weights.stress
  end
end

return energy
