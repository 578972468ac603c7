-- Tensors with several axes. The program knows only matrices: a row holds all the axes of its node or edge, and
-- a tensor without rows has its last axis for its width. This file keeps the shapes, and moves between the two.
local errors = require "util.errors"
local native = require "native"
local shape = require "language.shape"
local trace = require "language.trace"

---@class Shaped
---@field value Value
---@field shape Shape
---@field has_rows boolean
---@field program Trainer whose value it is

local axes = {}

---@param value Value
---@param sizes Shape? by default, the value's own
---@return Shaped
function axes.of(value, sizes)
  local program = trace.active().build.trainer
  local height, width, has_rows = program:size(value)
  if not sizes or #sizes == 0 then sizes = height > 1 and { height, width } or { width } end
  return { value = value, shape = sizes, has_rows = has_rows, program = program }
end

---Whether the program's own matrix says all that there is to say about its shape.
---@param x Shaped
---@return boolean
function axes.is_plain(x)
  return #x.shape == 1 or (#x.shape == 2 and not x.has_rows)
end

---@param sizes Shape
---@return integer
function axes.checked_count(sizes)
  local count = shape.count(sizes)
  if count > native.limits.width then
    errors.fail("the shape %s holds over the limit of %d numbers", shape.text(sizes), native.limits.width)
  end
  return count
end

---With all its axes in one row.
---@param x Shaped
---@return Value
function axes.flat(x)
  return x.has_rows and x.value or trace.program():rearrange("reshape", x.value, axes.checked_count(x.shape), 1)
end

---Gives a value a shape that holds as many numbers.
---@param value Value
---@param sizes Shape
---@return Shaped
function axes.shaped(value, sizes)
  local x = axes.of(value, sizes)
  if not x.has_rows then
    x.value = trace.program():rearrange("reshape", value, x.shape[#x.shape], shape.count(x.shape, 1, #x.shape - 1))
  end
  return x
end

---Flat, and repeated along each axis of size 1 that the wanted shape has more of. One number is left for the
---operation itself to broadcast.
---@param x Shaped
---@param wanted Shape
---@return Value
function axes.spread(x, wanted)
  local value, sizes = axes.flat(x), shape.with_rank(x.shape, #wanted)
  if shape.count(sizes) == 1 then return value end
  for axis = #wanted, 1, -1 do
    sizes[axis] = wanted[axis]
    value = trace.program():rearrange("repeat", value, axes.checked_count(sizes), shape.count(sizes, axis + 1))
  end
  return value
end

---The sum along an axis, which stays with a size of 1.
---@param x Shaped
---@param axis integer
---@return Shaped
function axes.sum(x, axis)
  local sizes = shape.copy(x.shape)
  sizes[axis] = 1
  local sum = trace.program():rearrange("fold", axes.flat(x), shape.count(sizes), shape.count(sizes, axis + 1))
  return axes.shaped(sum, sizes)
end

return axes
