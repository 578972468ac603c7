-- The tensors' products, lookups and constant matrices.
local axes = require "language.axes"
local errors = require "util.errors"
local native = require "native"
local shape = require "language.shape"
local tensor = require "language.tensor"
local trace = require "language.trace"

---@class Tensor
local Tensor = tensor.methods

local matrices = {}

---Applies a function to each part of a row along its last axis, and puts the results in their places.
---@param x Tensor
---@param sizes Shape of the parts that there are
---@param f fun(part: Tensor): Tensor
---@return Tensor
local function map_parts(x, sizes, f)
  local flat, count = x:flatten(), shape.count(sizes)
  if count > native.limits.heads then
    errors.fail("the shape %s has %d rows, over the limit of %d; x:flatten() joins them", shape.text(x.shape), count,
      native.limits.heads)
  end
  local size, joined = flat.width // count, nil
  for i = 0, count - 1 do
    local part = f(flat:slice(i * size, size))
    joined = joined and joined:concat(part) or part
  end
  sizes[#sizes + 1] = joined.width // count
  return joined:reshape(sizes)
end

---@param weight Tensor outputs x inputs
---@param bias Tensor?
---@return Tensor
function Tensor:linear(weight, bias)
  local x, w = tensor.shaped(self, "linear"), tensor.plain_value(weight or false, "linear")
  local function multiply(rows) return tensor.new(trace.program():apply("linear", tensor.value(rows, "linear"), w)) end
  local product = axes.is_plain(x) and multiply(self)
    or map_parts(self, table.move(x.shape, 1, #x.shape - 1, 1, {}), multiply)
  return bias and product + bias or product
end

---@param other Tensor
---@return Tensor
function Tensor:outer_sum(other)
  local a, b = tensor.plain_value(self, "outer_sum"), tensor.plain_value(other or false, "outer_sum")
  return tensor.new(trace.program():apply("outer_sum", a, b), { self.width, other.width })
end

---@param other Tensor
---@return Tensor
function Tensor:matmul(other)
  local a, b = tensor.shaped(self, "matmul"), tensor.shaped(other or false, "matmul")
  if #a.shape > 2 or #b.shape > 2 or a.shape[#a.shape] ~= b.shape[1] or not tensor.is(other) then
    errors.fail("a:matmul(b) needs the shapes { m, k } and { k, n }, where m or n may be left out, not %s and %s",
      shape.text(a.shape), shape.text(b.shape))
  end
  local sizes = { #a.shape == 2 and a.shape[1] or nil }
  sizes[#sizes + 1] = b.shape[2] or not sizes[1] and 1 or nil
  if not b.has_rows then return self:linear(b.shape[2] and other:transpose() or other):reshape(sizes) end
  local program = trace.program()
  local left = a.has_rows and a.value or program:broadcast(axes.flat(a), b.value, shape.count(a.shape))
  return tensor.new(program:row_product(left, b.value, axes.checked_count(sizes)), sizes)
end

---@class CodeSurvey
---@field column integer
---@field largest number -1 without rows
---@field improper number one that is negative or not whole, or else 0

---What the data holds in a column of its features; nil for a computed column.
---@param column Tensor
---@return CodeSurvey?
function matrices.survey(column)
  local build, value = trace.active().build, tensor.value(column, "lookup")
  build.surveys = build.surveys or {}
  if build.surveys[value] == nil then build.surveys[value] = trace.program():codes(value) or false end
  local survey = build.surveys[value] or nil
  if survey and survey.improper ~= 0 then
    errors.fail("a code is a whole number from 0, but column %d of %s has %g", survey.column, native.dataset.name,
      survey.improper)
  end
  return survey
end

---@param weight Tensor codes x width
---@return Tensor
function Tensor:lookup(weight)
  local w, codes = tensor.shaped(weight or false, "lookup"), tensor.shaped(self, "lookup")
  if w.has_rows or #w.shape ~= 2 then
    errors.fail("lookup needs a weight of shape { codes, width }, not %s", errors.show(weight))
  end
  if not codes.has_rows then errors.fail("lookup needs a code in each row, not %s", tostring(self)) end
  local function look_up(column)
    local survey = matrices.survey(column)
    if survey and survey.largest >= w.shape[1] then
      errors.fail("column %d of %s has the code %g, but the weight has rows only for 0 to %d", survey.column,
        native.dataset.name, survey.largest, w.shape[1] - 1)
    end
    return tensor.new(trace.program():apply("lookup", tensor.value(column, "lookup"), w.value))
  end
  return shape.count(codes.shape) == 1 and look_up(self) or map_parts(self, self.shape, look_up)
end

---Adds the numbers of nested lists to `numbers`, and checks that they have the shape from `axis` on.
---@param given any
---@param sizes Shape
---@param axis integer
---@param numbers number[]
local function flatten(given, sizes, axis, numbers)
  if axis > #sizes and type(given) == "number" then return table.insert(numbers, given) end
  if axis > #sizes or type(given) ~= "table" or getmetatable(given) or #given ~= sizes[axis] then
    errors.fail("gnn.constant takes a list of numbers, or a list of such lists of one length, but has %s where %s "
      .. "belongs", errors.show(given), axis > #sizes and "a number" or ("a list of %d"):format(sizes[axis]))
  end
  for i = 1, #given do flatten(given[i], sizes, axis + 1, numbers) end
end

---gnn.constant
---@param given any
---@return Tensor
function matrices.constant(given)
  local sizes, numbers, inner = {}, {}, given
  while type(inner) == "table" and not getmetatable(inner) and #sizes <= native.limits.axes do
    sizes[#sizes + 1], inner = #inner, inner[1]
  end
  sizes = shape.read("gnn.constant", sizes)
  axes.checked_count(sizes)
  flatten(given, sizes, 1, numbers)
  local program = trace.program()
  return tensor.new(numbers[2] and program:literal(numbers, sizes[#sizes]) or program:constant(numbers[1]), sizes)
end

return matrices
