-- The `p` of a layer's body: its weights and buffers.
local errors = require "errors"
local handle = require "handle"
local native = require "native"
local options = require "options"
local tensor = require "tensor"
local trace = require "trace"

local class = handle("a layer's p", "p")

---@class Scope
---@field call fun(self: Scope, position: string|integer, layer: AnyLayer, g: Graph, x: Tensor): Tensor
local Scope = class.methods

---@class Parameter
---@field kind "weight"|"buffer"
---@field shape string
---@field value Value

---@alias Init number|"glorot"|"zeros"|"ones"|"counter"|{ uniform: number?, normal: number? }

local scope = { methods = Scope }

---@type fun(p: Scope): { layer: Layer, prefix: string }
scope.state = class.state

---@param layer Layer
---@param prefix string
---@return Scope
function scope.new(layer, prefix)
  return class.new { layer = layer, prefix = prefix }
end

---@type Rule
scope.NAME = {
  expects = "a name of letters, digits, '_', '-' and '.'",
  accepts = function(v) return type(v) == "string" and v:find "^[%w_.\128-\255-]+$" end,
}

---Records who has a full name. Returns whether the name is new.
---@param name string
---@param owner Layer|Parameter
---@return boolean
function scope.claim(name, owner)
  local owners = trace.active().build.owners
  if owners[name] == owner then return false end
  if owners[name] then
    errors.fail("the name '%s' is used twice; each layer and weight needs its own", (name:gsub("%.$", "")))
  end
  owners[name] = owner
  return true
end

---@param method string
---@param shape any
---@return integer[]
local function check_shape(method, shape)
  if type(shape) ~= "table" or getmetatable(shape) or #shape > 2 then
    errors.fail("%s takes a name and a shape of at most two sizes, such as { outputs, inputs }", method)
  end
  local sizes, rule = {}, options.required(options.integer(nil, 1, native.limits.width), "a size")
  for key in pairs(shape) do
    if key ~= 1 and key ~= 2 then errors.fail("%s: a shape is a list of one or two sizes", method) end
  end
  for axis = 1, shape[2] and 2 or #shape do sizes[axis] = options.value(method, axis, shape[axis], rule) end
  return sizes
end

---@param init Init
---@param shape integer[]
---@return string distribution
---@return number scale
local function distribution_of(init, shape)
  if type(init) == "number" then return "constant", init end
  if type(init) == "table" and not getmetatable(init) then
    local spread = options.check("an initializer", init, { uniform = options.positive(), normal = options.positive() })
    if spread.uniform and not spread.normal then return "uniform", spread.uniform end
    if spread.normal and not spread.uniform then return "normal", spread.normal end
  end
  if init == "glorot" then return "uniform", math.sqrt(6 / ((shape[1] or 1) + (shape[2] or 1))) end
  return "constant", ({ zeros = 0, counter = 0, ones = 1 })[init] or errors.fail(
    'an initializer is "glorot", "zeros", "ones", a number, { uniform = bound } or { normal = std }, not %s',
    errors.show(init))
end

---@param p Scope
---@return table<string, Parameter>
local function parameters_of(p)
  local by_layer, layer = trace.active().build.parameters, class.state(p).layer
  by_layer[layer] = by_layer[layer] or {}
  return by_layer[layer]
end

---@param p Scope
---@param kind "weight"|"buffer"
---@param name string
---@param shape integer[]
---@param init Init
---@return Parameter
local function declare(p, kind, name, shape, init)
  options.value("p:" .. kind, 1, name or false, scope.NAME)
  shape = check_shape("p:" .. kind, shape)
  local session, known = trace.session(), parameters_of(p)
  local full_name, shape_text = class.state(p).prefix .. name, "{ " .. table.concat(shape, ", ") .. " }"
  local parameter = known[name]
  if not parameter then
    local stored_as = kind == "buffer" and init == "counter" and "counter" or kind
    local value = session:add_parameter(full_name, stored_as, shape, distribution_of(init, shape))
    parameter = { kind = kind, shape = shape_text, value = value }
    known[name] = parameter
    scope.claim(full_name, parameter)
  elseif parameter.kind ~= kind or parameter.shape ~= shape_text then
    errors.fail("'%s' was a %s of shape %s where this layer was first used, and cannot be a %s of shape %s here; "
      .. "a layer that is used twice shares its weights, so its inputs need the same width",
      name, parameter.kind, parameter.shape, kind, shape_text)
  elseif scope.claim(full_name, parameter) then
    session:add_name(parameter.value, full_name)
  end
  table.insert(trace.active().build.shapes, { name = full_name, shape = shape })
  return parameter
end

---@param name string
---@param shape integer[]
---@param init Init?
---@return Tensor
function Scope:weight(name, shape, init)
  return tensor.new(declare(self, "weight", name, shape, init or "glorot").value)
end

---@param name string
---@param shape integer[]
---@param init Init?
---@return Tensor
function Scope:buffer(name, shape, init)
  local buffer = declare(self, "buffer", name, shape, init or "zeros")
  return trace.active().updates[buffer] or tensor.new(buffer.value)
end

---@param name string
---@param x Tensor|number
function Scope:update(name, x)
  local active, known = trace.active(), parameters_of(self)
  local buffer = known[name]
  if not buffer or buffer.kind ~= "buffer" then
    errors.fail("p:update needs the name of a buffer that p:buffer has made, not %s", errors.show(name))
  end
  local value = tensor.value(x, "p:update")
  trace.session():assign(buffer.value, value) -- checks the shape on this line
  if not active.training then return end
  if not active.updates[buffer] then table.insert(active.updated, buffer) end
  active.updates[buffer] = tensor.new(value)
end

return scope
