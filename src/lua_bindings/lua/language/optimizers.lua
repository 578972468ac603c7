-- Optimizers, with torch.optim's options, and schedules for their learning rate.
local errors = require "util.errors"
local handle = require "util.handle"
local native = require "native"
local options = require "util.options"
local show = require "util.show"

local class = handle.class("an optimizer", "optimizer")

---@class Optimizer
---@field lr number
---@field weight_decay number
---@field momentum number?
---@field nesterov boolean?
---@field betas number[]? set for Adam and AdamW
---@field eps number?
---@field decoupled boolean?
---@field sparse boolean? whether a step on a sample changes only the rows of an embedding that it reads
---@field groups table<string, table>? other options, by a pattern of names
---@field site Site?
---@field text string as a script has it

---@alias Schedule fun(epoch: integer, epochs: integer): number a factor on the learning rate; epochs count from 1

local optimizers = { public = {} }
local public = optimizers.public

---@type fun(value: any): Optimizer?
optimizers.settings = class.state

function class.meta.__tostring(self) return class.state(self).text end

---@param default any
---@return Rule
function optimizers.rule(default)
  return { expects = "an optimizer, such as gnn.adam { lr = 0.01 }", default = default, accepts = class.state }
end

---The first value without a name stands for the option `first`.
---@param owner string
---@param first string
---@param rules Rules
---@return table
local function read_options(owner, first, rules, ...)
  local given = {}
  for key, value in pairs(options.of_call(owner, ...)) do given[key] = value end
  if given[first] == nil then given[first], given[1] = given[1], nil end
  local checked = options.check(owner, given, rules)
  checked.text = ("%s %s"):format(owner, show.settings(checked, rules))
  return checked
end

---@param owner string
---@param rules Rules of the options that a group may set too
---@return table
local function read_optimizer(owner, rules, ...)
  local all = { groups = { expects = 'a table, such as { ["0.*"] = { lr = 0.1 } }', accepts = options.is_plain_table } }
  all.sparse = options.boolean()
  for name, rule in pairs(rules) do all[name] = rule end
  local o, count = read_options(owner, "lr", all, ...), 0
  for pattern, group in pairs(o.groups or {}) do
    if type(pattern) ~= "string" or not options.is_plain_table(group) then
      errors.fail_at(options.site_of "groups", "%s: groups must be %s", owner, all.groups.expects)
    end
    options.check(('%s: the group "%s"'):format(owner, pattern), group, rules)
    count = count + 1
  end
  if count > native.limits.groups then
    errors.fail_at(options.site_of "groups", "%s takes at most %d groups", owner, native.limits.groups)
  end
  o.site = options.site_of "groups"
  return o
end

---@param beta any
---@return boolean
local function is_beta(beta)
  return type(beta) == "number" and beta >= 0 and beta < 1
end

---@param owner string
---@param decoupled boolean
---@return any
local function adam(owner, decoupled, ...)
  local o = read_optimizer(owner, {
    lr = options.not_negative(0.001),
    weight_decay = options.not_negative(decoupled and 0.01 or 0),
    eps = options.positive(1e-8),
    betas = {
      expects = "two numbers from 0 to below 1, such as { 0.9, 0.999 }",
      default = { 0.9, 0.999 },
      accepts = function(v) return type(v) == "table" and #v == 2 and is_beta(v[1]) and is_beta(v[2]) end,
    },
  }, ...)
  o.decoupled = decoupled
  return class.new(o)
end

---@return any
function public.adam(...) return adam("gnn.adam", false, ...) end

---@return any
function public.adamw(...) return adam("gnn.adamw", true, ...) end

---@return any
function public.sgd(...)
  local o = read_optimizer("gnn.sgd", {
    lr = options.not_negative(0.001),
    weight_decay = options.not_negative(0),
    momentum = options.not_negative(0),
    nesterov = options.boolean(false),
  }, ...)
  if o.nesterov and o.momentum == 0 then errors.fail "gnn.sgd: nesterov needs a momentum" end
  return class.new(o)
end

---@return Schedule
function public.step_decay(...)
  local o = read_options("gnn.step_decay", "every", {
    every = options.required(options.integer(nil, 1), "the epochs between steps"),
    factor = options.positive(0.1),
  }, ...)
  local function schedule(epoch) return o.factor ^ ((epoch - 1) // o.every) end
  show.names[schedule] = o.text
  return schedule
end

---@return Schedule
function public.cosine_decay(...)
  local o = read_options("gnn.cosine_decay", "final", {
    final = options.fraction(0),
    warmup = options.integer(0, 0),
  }, ...)
  local function schedule(epoch, epochs)
    if epoch <= o.warmup then return epoch / o.warmup end
    local progress = (epoch - 1 - o.warmup) / (epochs - o.warmup)
    return o.final + (1 - o.final) * (1 + math.cos(math.pi * progress)) / 2
  end
  show.names[schedule] = o.text
  return schedule
end

---@class Plateau
---@field factor number
---@field patience integer
---@field least number

local plateaus = handle.class("a schedule", "schedule")

function plateaus.meta.__tostring(self) return plateaus.state(self).text end

---@type fun(value: any): Plateau?
optimizers.plateau = plateaus.state

---@return any
function public.plateau(...)
  return plateaus.new(read_options("gnn.plateau", "factor", {
    factor = options.number(0.1, "a number between 0 and 1", function(v) return v > 0 and v < 1 end),
    patience = options.integer(10, 0),
    least = options.fraction(0),
  }, ...))
end

return optimizers
