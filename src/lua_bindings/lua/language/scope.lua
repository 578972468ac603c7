-- The `p` of a layer's body: its weights and buffers.
local errors = require "util.errors"
local handle = require "util.handle"
local options = require "util.options"
local shape = require "language.shape"
local tensor = require "language.tensor"
local trace = require "language.trace"

local class = handle.class("a layer's p", "p")

---@class Scope
---@field call fun(self: Scope, position: string|integer, layer: AnyLayer, g: Graph, x: Tensor, ...: any): Tensor
---@field call_copy fun(self: Scope, key: string, layer: AnyLayer, g: Graph, x: Tensor, ...: any): Tensor
local Scope = class.methods

---@class Parameter
---@field kind "weight"|"buffer"
---@field sizes Shape
---@field index integer

---@alias Init number|"glorot"|"zeros"|"ones"|"counter"|{ uniform: number?, normal: number? }

local scope = { methods = Scope }

---@type fun(p: Scope): { layer: Layer, prefix: string, copy: string }
scope.state = class.state

---@param layer Layer
---@param prefix string
---@param copy string?
---@return Scope
function scope.new(layer, prefix, copy)
  return class.new { layer = layer, prefix = prefix, copy = copy or "" }
end

---@type Rule
scope.NAME = {
  type = "string",
  expects = "a name of letters, digits, '_', '-' and '.'",
  accepts = function(v) return type(v) == "string" and v:find "^[%w_.\128-\255-]+$" end,
}

---Records who has a full name. Returns whether the name is new.
---@param name string
---@param owner Layer|Parameter
---@return boolean
function scope.claim(name, owner)
  local owners = trace.active().build.owners
  if owners[name] == owner or trace.active().build.step then return false end
  if owners[name] then
    errors.fail("the name '%s' is used twice; each layer and weight needs its own", (name:gsub("%.$", "")))
  end
  owners[name] = owner
  return true
end

---@param build Build
---@return table<string, Parameter> by their full names
function scope.parameters(build)
  local parameters = {}
  for name, owner in pairs(build.owners) do parameters[name] = owner.sizes and owner end
  return parameters
end

---@param build Build
---@param name any
---@return Parameter
function scope.find(build, name)
  local parameters = scope.parameters(build)
  return parameters[name]
    or errors.fail("the model has no weight %s; %s", errors.show(name), errors.suggest(name, parameters))
end

local SPREADS = { uniform = options.positive(), normal = options.positive() }

---@param init Init
---@param sizes Shape
---@return string distribution
---@return number scale
local function distribution_of(init, sizes)
  if type(init) == "number" then return "constant", init end
  if type(init) == "table" and not getmetatable(init) then
    local spread = options.check("an initializer", init, SPREADS)
    if spread.uniform and not spread.normal then return "uniform", spread.uniform end
    if spread.normal and not spread.uniform then return "normal", spread.normal end
  end
  if init == "glorot" then return "uniform", math.sqrt(6 / ((sizes[#sizes - 1] or 1) + (sizes[#sizes] or 1))) end
  return "constant", ({ zeros = 0, counter = 0, ones = 1 })[init] or errors.fail(
    'an initializer is "glorot", "zeros", "ones", a number, { uniform = bound } or { normal = std }, not %s',
    errors.show(init))
end

---@param p Scope
---@return table<string, Parameter>
local function parameters_of(p)
  local by_layer, state = trace.active().build.parameters, class.state(p)
  local copies = by_layer[state.layer] or {}
  by_layer[state.layer], copies[state.copy] = copies, copies[state.copy] or {}
  return copies[state.copy]
end

---@param p Scope
---@param kind "weight"|"buffer"
---@param name string
---@param sizes Shape
---@param init Init
---@return Parameter
local function declare(p, kind, name, sizes, init)
  options.value("p:" .. kind, 1, name or false, scope.NAME)
  sizes = shape.read("p:" .. kind, sizes)
  local program, known = trace.program(), parameters_of(p)
  local full_name = class.state(p).prefix .. name
  local parameter = known[name]
  if not parameter and trace.active().build.step then
    errors.fail("this layer is no part of the model, so it has no weights; call it in one of the model's functions")
  elseif not parameter then
    local stored_as = kind == "buffer" and init == "counter" and "counter" or kind
    local index = program:add_parameter(full_name, stored_as, sizes, distribution_of(init, sizes))
    parameter = { kind = kind, sizes = sizes, index = index }
    known[name] = parameter
    scope.claim(full_name, parameter)
  elseif parameter.kind ~= kind or shape.text(parameter.sizes) ~= shape.text(sizes) then
    errors.fail("'%s' was a %s of shape %s where this layer was first used, and cannot be a %s of shape %s here; "
      .. "a layer that is used twice shares its weights, so its inputs need the same width",
      name, parameter.kind, shape.text(parameter.sizes), kind, shape.text(sizes))
  elseif scope.claim(full_name, parameter) then
    program:add_name(parameter.index, full_name)
  end
  table.insert(trace.active().build.shapes, { name = full_name, shape = sizes })
  return parameter
end

---@param name string
---@param sizes Shape
---@param init Init?
---@return Tensor
function Scope:weight(name, sizes, init)
  local weight = declare(self, "weight", name, sizes, init or "glorot")
  return tensor.new(trace.program():parameter(weight.index), weight.sizes)
end

---@param name string
---@param sizes Shape
---@param init Init?
---@return Tensor
function Scope:buffer(name, sizes, init)
  local buffer = declare(self, "buffer", name, sizes, init or "zeros")
  return trace.active().updates[buffer] or tensor.new(trace.program():parameter(buffer.index), buffer.sizes)
end

---@param p Scope
---@param name string of one that it has declared
---@return integer
function scope.index_of(p, name)
  return parameters_of(p)[name].index
end

---@param name string
---@param x any a tensor or a number
function Scope:update(name, x)
  local active, known = trace.active(), parameters_of(self)
  local buffer = known[name]
  if not buffer or buffer.kind ~= "buffer" then
    errors.fail("p:update needs the name of a buffer that p:buffer has made, not %s", errors.show(name))
  end
  local value = tensor.value(x, "p:update")
  if tensor.is(x) and math.max(#x.shape, #buffer.sizes) > 2 and shape.text(x.shape) ~= shape.text(buffer.sizes) then
    errors.fail("the buffer has the shape %s, and cannot take %s", shape.text(buffer.sizes), shape.text(x.shape))
  end
  trace.program():assign(trace.program():parameter(buffer.index), value) -- checks the shape on this line
  if not active.training then return end
  if not active.updates[buffer] then table.insert(active.updated, buffer) end
  active.updates[buffer] = tensor.new(value, buffer.sizes)
end

---@param x Tensor
function Scope:add_loss(x) -- luacheck: no self
  local given, active = tensor.shaped(x, "p:add_loss"), trace.active()
  if given.has_rows or shape.count(given.shape) > 1 then
    errors.fail("p:add_loss takes one number, not %s; %s makes one", tostring(x),
      not given.has_rows and "x:flatten():sum()" or shape.count(given.shape) > 1 and "x:flatten():sum():mean_rows()"
      or "x:mean_rows()")
  end
  x = tensor.new(given.value)
  active.added_loss = active.added_loss and active.added_loss + x or x
end

return scope
