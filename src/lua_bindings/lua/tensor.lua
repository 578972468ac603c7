-- Tensors, and the operations on them that do not involve the graph.
local errors = require "errors"
local handle = require "handle"
local options = require "options"
local trace = require "trace"

local class = handle("a tensor", "x")

---@class Tensor
---@field width integer
---@operator add(Tensor|number): Tensor
---@operator sub(Tensor|number): Tensor
---@operator mul(Tensor|number): Tensor
---@operator div(Tensor|number): Tensor
---@operator pow(number): Tensor
---@operator unm: Tensor
local Tensor = class.methods

local tensor = {}

---@type fun(value: Value): Tensor
tensor.new = class.new

---@param x any
---@return boolean
function tensor.is(x)
  return class.state(x) ~= nil
end

---@param x any a tensor or a number
---@param owner string what it was given to
---@return Value
function tensor.value(x, owner)
  if type(x) == "number" then return trace.session():constant(x) end
  return class.state(x) or errors.fail("%s needs a tensor, not %s", owner, errors.show(x))
end

---@param op string
---@param x Tensor
---@param attribute number?
---@return Tensor
local function unary(op, x, attribute)
  return tensor.new(trace.session():apply(op, class.state(x), nil, attribute))
end

---@param op string
---@param x Tensor|number
---@param y Tensor|number
---@return Tensor
local function binary(op, x, y)
  return tensor.new(trace.session():apply(op, tensor.value(x, op), tensor.value(y, op)))
end

function class.fields.width(value)
  return (select(2, trace.active().build.session:describe(value)))
end

function class.meta.__tostring(x)
  return trace.current and trace.current.build.session:describe(class.state(x)) or "a tensor"
end

for event, op in pairs { __add = "add", __sub = "subtract", __mul = "multiply", __div = "divide" } do
  class.meta[event] = function(x, y) return binary(op, x, y) end
end

function class.meta.__unm(x)
  return x * -1
end

-- Whole powers are products, so that they work on negative numbers.
---@param x Tensor
---@param exponent number
---@return Tensor
local function power(x, exponent)
  if exponent < 0 then return binary("divide", 1, power(x, -exponent)) end
  if exponent == 0 then return x:abs() * 0 + 1 end
  if exponent == 1 then return x end
  if exponent == 0.5 then return x:sqrt() end
  -- Above 1 the slope at 0 is 0, which the smallest float keeps from becoming 0 / 0.
  if exponent % 1 ~= 0 then return ((exponent > 1 and x + 2 ^ -126 or x):log() * exponent):exp() end
  local half = power(x, exponent // 2)
  return exponent % 2 == 0 and half * half or half * half * x
end

function class.meta.__pow(x, exponent)
  return power(x, options.value("the operator ^", 1, exponent, options.required(options.real(), "an exponent")))
end

function class.meta.__concat()
  errors.fail "'..' joins strings; x:concat(y) joins tensors"
end

function class.meta.__lt()
  errors.fail "a tensor cannot be compared: it has no numbers yet while the model is traced"
end
class.meta.__le = class.meta.__lt

---@return Tensor
function Tensor:relu() return unary("relu", self) end

---@return Tensor
function Tensor:sigmoid() return unary("sigmoid", self) end

---@return Tensor
function Tensor:tanh() return unary("tanh", self) end

---@return Tensor
function Tensor:exp() return unary("exp", self) end

---@return Tensor
function Tensor:log() return unary("log", self) end

---@return Tensor
function Tensor:sqrt() return unary("sqrt", self) end

---@return Tensor
function Tensor:abs() return unary("abs", self) end

---@return Tensor
function Tensor:silu() return self * self:sigmoid() end

---@return Tensor
function Tensor:gelu() return self * (unary("erf", self * math.sqrt(0.5)) * 0.5 + 0.5) end

---@param slope number?
---@return Tensor
function Tensor:leaky_relu(slope)
  return unary("leaky_relu", self, options.value("leaky_relu", 1, slope, options.real(0.01)))
end

---@param alpha number?
---@return Tensor
function Tensor:elu(alpha)
  return unary("elu", self, options.value("elu", 1, alpha, options.positive(1)))
end

---@param least number
---@return Tensor
function Tensor:clamp_min(least)
  return unary("at_least", self, options.value("clamp_min", 1, least, options.required(options.real(), "a bound")))
end

---@param rate number?
---@return Tensor
function Tensor:dropout(rate)
  rate = options.value("dropout", 1, rate, options.fraction(0.5))
  if rate == 0 or not trace.active().training then return self end
  return rate == 1 and self * 0 or unary("dropout", self, rate)
end

---@return Tensor
function Tensor:log_softmax()
  local shifted = self - unary("row_max", self)
  return shifted - shifted:exp():sum():log()
end

---@param weight Tensor outputs x inputs
---@param bias Tensor?
---@return Tensor
function Tensor:linear(weight, bias)
  local product = binary("linear", self, weight)
  return bias and product + bias or product
end

---@param ... Tensor
---@return Tensor
function Tensor:concat(...)
  local joined = self
  for i = 1, select("#", ...) do joined = binary("concat", joined, (select(i, ...))) end
  return joined
end

---@param method string
local function refuse_axis(method, ...)
  if select("#", ...) == 0 then return end
  errors.fail("x:%s() takes no axis: it works within each row, and x:%s_rows() across rows", method, method)
end

---@return Tensor
function Tensor:sum(...)
  refuse_axis("sum", ...)
  return unary("row_sum", self)
end

---@return Tensor
function Tensor:mean(...)
  refuse_axis("mean", ...)
  return self:sum() / self.width
end

---@return Tensor
function Tensor:row_count() return tensor.new(trace.session():row_count(class.state(self))) end

---@return Tensor
function Tensor:sum_rows() return unary("column_sum", self) end

---@return Tensor
function Tensor:mean_rows() return self:sum_rows() / self:row_count():clamp_min(1) end

return tensor
