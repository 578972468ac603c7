-- Tensors, and the operations on them that do not involve the graph.
local axes = require "language.axes"
local errors = require "util.errors"
local handle = require "util.handle"
local native = require "native"
local options = require "util.options"
local shape = require "language.shape"
local trace = require "language.trace"

local class = handle.class("a tensor", "x")

---@class Tensor
---@field shape Shape of each row, or of a tensor without rows
---@field width integer the size of its last axis
---@field [string] fun(self: Tensor): Tensor the methods from the table of operations
---@operator add(Tensor|number): Tensor
---@operator sub(Tensor|number): Tensor
---@operator mul(Tensor|number): Tensor
---@operator div(Tensor|number): Tensor
---@operator pow(number): Tensor
---@operator unm: Tensor
local Tensor = class.methods

local tensor = { methods = Tensor }

---@param value Value
---@param sizes Shape? by default, the value's own
---@return Tensor
function tensor.new(value, sizes)
  return class.new(axes.of(value, sizes))
end

---@param x any
---@return boolean
function tensor.is(x)
  return class.state(x) ~= nil
end

---@param x any a tensor or a number
---@param owner string what it was given to
---@return Shaped
local function shaped(x, owner)
  if type(x) == "number" then return axes.of(trace.program():constant(x)) end
  local state = class.state(x) or errors.fail("%s needs a tensor, not %s", owner, errors.show(x))
  if state.absence then errors.fail("%s", state.absence) end
  if state.program ~= trace.active().build.trainer then
    errors.fail("%s got a tensor from outside this step; return it there, and pass the array as an argument", owner)
  end
  return state
end

tensor.shaped = shaped

---A tensor that may be passed along, but not used.
---@param why string
---@return Tensor
function tensor.absent(why)
  return class.new { absence = why }
end

---@param key any
---@return boolean
function tensor.has_member(key)
  return (class.methods[key] or class.fields[key]) ~= nil
end

---@param x Tensor
---@return boolean
function tensor.is_absent(x)
  return class.state(x).absence ~= nil
end

---@param x any a tensor or a number
---@param owner string what it was given to
---@return Value
function tensor.value(x, owner)
  return shaped(x, owner).value
end

---A value that has other rows than x, and the same shape.
---@param x Tensor
---@param value Value
---@return Tensor
function tensor.like(x, value)
  return tensor.new(value, class.state(x).shape)
end

---@param x any
---@param owner string
---@return Value
local function plain_value(x, owner)
  local state = shaped(x, owner)
  if axes.is_plain(state) then return state.value end
  return errors.fail("%s needs one axis in each row, or a matrix, not the shape %s; x:flatten() joins the axes", owner,
    shape.text(state.shape))
end

tensor.plain_value = plain_value

---@param op string
---@param x Tensor
---@param attribute number?
---@return Tensor
local function unary(op, x, attribute)
  return tensor.like(x, trace.program():apply(op, tensor.value(x, op), nil, attribute))
end

---@param op string
---@param x Tensor|number
---@param y Tensor|number?
---@return Tensor
local function on_matrices(op, x, y)
  return tensor.new(trace.program():apply(op, plain_value(x, op), y ~= nil and plain_value(y, op) or nil))
end

---@param op string
---@param x Tensor|number
---@param y Tensor|number
---@param attribute number?
---@return Tensor
local function binary(op, x, y, attribute)
  local left, right = shaped(x, op), shaped(y, op)
  local both = shape.broadcast(left.shape, right.shape)
  if axes.is_plain(left) and axes.is_plain(right) then
    local value = trace.program():apply(op, left.value, right.value, attribute)
    return tensor.new(value, not left.has_rows and not right.has_rows and both or nil)
  end
  both = both or errors.fail("the shapes %s and %s do not broadcast: from the last axis back, the sizes must be "
    .. "equal, or one of them 1", shape.text(left.shape), shape.text(right.shape))
  local first, second = axes.spread(left, both), axes.spread(right, both)
  return class.new(axes.shaped(trace.program():apply(op, first, second, attribute), both))
end

---gnn.where: x where the condition is positive, and y elsewhere. Nothing of the other side comes through, not even NaN.
---@param condition Tensor
---@param x Tensor|number
---@param y Tensor|number
---@return Tensor
function tensor.where(condition, x, y)
  for i = 1, 3 do shaped((select(i, condition, x, y)), "gnn.where") end
  if y == 0 then return binary("gate", x, condition, 1) end
  return binary("gate", x, condition, 1) + binary("gate", y, condition, 0)
end

---gnn.gradient
---@param y Tensor
---@param x Tensor
---@return Tensor
function tensor.gradient(y, x)
  if not tensor.is(y) or not tensor.is(x) then
    errors.fail("gnn.gradient takes two tensors, not %s and %s", errors.show(y), errors.show(x))
  end
  return tensor.like(x, trace.program():gradient(tensor.value(y, "gnn.gradient"), tensor.value(x, "gnn.gradient")))
end

---@param state Shaped|{ absence: string }
---@return Shape
local function shape_of(state)
  return state.shape or errors.fail("%s", state.absence)
end

function class.fields.shape(state)
  return shape.copy(shape_of(state))
end

function class.fields.width(state)
  return shape_of(state)[#state.shape]
end

function class.meta.__tostring(x)
  local state = class.state(x)
  if not trace.current or state.program ~= trace.current.build.trainer then return "a tensor" end
  local text = state.program:describe(state.value)
  return axes.is_plain(state) and text or ("%s, as %s"):format(text, shape.text(state.shape))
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
  if exponent % 1 ~= 0 then return ((exponent > 1 and x + native.limits.tiniest or x):log() * exponent):exp() end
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
  errors.fail "a tensor cannot be compared: it has no numbers yet while the model is traced; x:greater(y) and \z
    gnn.where choose by elements"
end
class.meta.__le = class.meta.__lt

-- Such as x:relu() and x:exp(). The table of operations marks them.
for _, name in ipairs(native.tensor_methods) do
  Tensor[name] = function(self) return unary(name, self) end
end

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

---@param most number
---@return Tensor
function Tensor:clamp_max(most)
  return -(-self):clamp_min(-options.value("clamp_max", 1, most, options.required(options.real(), "a bound")))
end

---@param rate number?
---@return Tensor
function Tensor:dropout(rate)
  rate = options.value("dropout", 1, rate, options.fraction(0.5))
  if rate == 0 or not trace.active().training then return self end
  return rate == 1 and self * 0 or unary("dropout", self, rate)
end

---@param ... Tensor
---@return Tensor
function Tensor:concat(...)
  local joined = self
  for i = 1, select("#", ...) do joined = on_matrices("concat", joined, select(i, ...) or false) end
  return joined
end

---@param method string
local function refuse_axis(method, ...)
  if select("#", ...) == 0 then return end
  errors.fail("x:%s() takes no axis: it works along the last axis, x:%s_heads() along the first, "
    .. "and x:%s_rows() across rows", method, method, method)
end

---@return Tensor
function Tensor:sum(...)
  refuse_axis("sum", ...)
  local x = shaped(self, "sum")
  if not axes.is_plain(x) then return class.new(axes.sum(x, #x.shape)) end
  return tensor.new(trace.program():apply("row_sum", x.value), shape.with_last(x.shape, 1))
end

---@return Tensor
function Tensor:mean(...)
  refuse_axis("mean", ...)
  return self:sum() / self.width
end

---@param method "max"|"min"
local function refuse_other(method, ...)
  if select("#", ...) == 0 then return end
  errors.fail("x:%s() takes nothing: it works along the last axis; x:%simum(y) compares two tensors", method, method)
end

---@return Tensor
function Tensor:max(...)
  refuse_other("max", ...)
  local x = shaped(self, "max")
  local sizes = shape.with_last(x.shape, 1)
  return class.new(axes.shaped(trace.program():rearrange("row_max", axes.flat(x), shape.count(sizes)), sizes))
end

---@return Tensor
function Tensor:min(...)
  refuse_other("min", ...)
  return -(-self):max()
end

---@param x Tensor
---@param method string
---@return Tensor
local function less_its_maximum(x, method, ...)
  if select("#", ...) > 0 then
    errors.fail("x:%s() takes no axis: it works along the last axis, and g:softmax(s) over edges or nodes", method)
  end
  return x - x:max():detach()
end

---@return Tensor
function Tensor:softmax(...)
  local powers = less_its_maximum(self, "softmax", ...):exp()
  return powers / powers:sum()
end

---@return Tensor
function Tensor:log_softmax(...)
  local shifted = less_its_maximum(self, "log_softmax", ...)
  return shifted - shifted:exp():sum():log()
end

---@return Tensor
function Tensor:row_count() return tensor.new(trace.program():row_count(tensor.value(self, "row_count"))) end

---@return Tensor
function Tensor:sum_rows()
  local x = shaped(self, "sum_rows")
  if axes.is_plain(x) or not x.has_rows then return on_matrices("column_sum", self) end
  return class.new(axes.shaped(trace.program():apply("column_sum", x.value), x.shape))
end

---@return Tensor
function Tensor:mean_rows() return self:sum_rows() / self:row_count():clamp_min(1) end

---@param y Tensor
---@return Tensor
function Tensor:dot(y) return binary("multiply", self, y):sum() end

---@param y Tensor|number
---@return Tensor
function Tensor:maximum(y) return binary("maximum", self, y) end

---@param y Tensor|number
---@return Tensor
function Tensor:minimum(y) return -binary("maximum", -self, binary("multiply", y, -1)) end

---@param y Tensor|number
---@return Tensor
function Tensor:greater(y) return binary("greater", self, y) end

---@param number number
---@param width integer?
---@return Tensor
function Tensor:fill(number, width)
  number = options.value("x:fill", 1, number, options.required(options.real(), "a value"))
  width = options.value("x:fill", 2, width, options.integer(nil, 1, native.limits.width))
  local x, program = shaped(self, "x:fill"), trace.program()
  local filled = program:broadcast(program:constant(number), x.value, width or select(2, program:size(x.value)))
  return tensor.new(filled, not width and x.shape or nil)
end

-- ---- Axes ----

---@param sizes Shape
---@return Tensor
function Tensor:reshape(sizes)
  local x = shaped(self, "reshape")
  sizes = shape.read("x:reshape", sizes)
  if shape.count(sizes) ~= shape.count(x.shape) then
    errors.fail("x:reshape cannot turn the shape %s into %s, which holds another count of numbers", shape.text(x.shape),
      shape.text(sizes))
  end
  return class.new(axes.shaped(x.value, sizes))
end

---@return Tensor
function Tensor:flatten() return self:reshape { shape.count(self.shape) } end

---@param count integer
---@return Tensor
function Tensor:heads(count)
  count = options.value("x:heads", 1, count, options.required(options.integer(nil, 1), "the number of heads"))
  local total = shape.count(self.shape)
  if total % count ~= 0 then errors.fail("x:heads cannot cut a width of %d into %d equal heads", total, count) end
  return self:reshape { count, total // count }
end

---@return Tensor
function Tensor:sum_heads()
  local x = shaped(self, "sum_heads")
  if #x.shape < 2 then errors.fail "x has no heads; x:heads(count) makes them" end
  return class.new(axes.sum(x, 1)):reshape(table.move(x.shape, 2, #x.shape, 1, {}))
end

---@return Tensor
function Tensor:mean_heads() return self:sum_heads() / self.shape[1] end

---@param first integer counted from 0
---@param count integer
---@return Tensor
function Tensor:slice(first, count)
  local value, width = plain_value(self, "x:slice"), self.width
  first = options.value("x:slice", 1, first, options.required(options.integer(nil, 0, width - 1), "the first column"))
  count = options.value("x:slice", 2, count, options.required(options.integer(nil, 1, width - first), "the count"))
  return tensor.new(trace.program():rearrange("slice", value, count, first), shape.with_last(self.shape, count))
end

---@return Tensor
function Tensor:transpose()
  local value = plain_value(self, "x:transpose")
  if class.state(self).has_rows then errors.fail("x:transpose is for weights, not for %s", tostring(self)) end
  local sizes = shape.with_rank(self.shape, 2)
  return tensor.new(trace.program():rearrange("transpose", value), { sizes[2], sizes[1] })
end

return tensor
