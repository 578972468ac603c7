-- Shapes, as lists of sizes. A tensor's shape leaves out its rows, if it has any.
local errors = require "util.errors"
local native = require "native"
local options = require "util.options"

---@alias Shape integer[]

local shape = {}

---The product of the sizes from `first` to `last`. It is a float where it would overflow.
---@param sizes Shape
---@param first integer?
---@param last integer?
---@return integer
function shape.count(sizes, first, last)
  local count = 1.0
  for axis = first or 1, last or #sizes do count = count * sizes[axis] end
  return math.tointeger(count) or count --[[@as integer]]
end

---@param sizes Shape
---@return string
function shape.text(sizes)
  return #sizes == 0 and "{}" or "{ " .. table.concat(sizes, ", ") .. " }"
end

---@param sizes Shape
---@return Shape
function shape.copy(sizes)
  return table.move(sizes, 1, #sizes, 1, {})
end

---@param sizes Shape
---@param last integer
---@return Shape
function shape.with_last(sizes, last)
  local changed = shape.copy(sizes)
  changed[#changed] = last
  return changed
end

local SIZE = options.required(options.integer(nil, 1, native.limits.width), "a size")

---A script's shape, checked and copied.
---@param owner string
---@param given any
---@return Shape
function shape.read(owner, given)
  local most, rank = native.limits.axes, 0
  local is_list = type(given) == "table" and not getmetatable(given)
  for key in pairs(is_list and given or {}) do
    is_list = is_list and math.type(key) == "integer" and key >= 1 and key <= most
    rank = is_list and math.max(rank, key) or rank
  end
  if not is_list then errors.fail("%s needs a shape: a list of at most %d sizes, such as { 16, 8 }", owner, most) end
  local sizes = {}
  for axis = 1, rank do sizes[axis] = options.value(owner, axis, given[axis], SIZE) end
  if shape.count(sizes, 1, rank - 1) > native.limits.width then
    errors.fail("%s: the shape %s is too large: all but its last size may multiply to at most %d", owner,
      shape.text(sizes), native.limits.width)
  end
  return sizes
end

---The same numbers, with axes of size 1 in front.
---@param sizes Shape
---@param rank integer
---@return Shape
function shape.with_rank(sizes, rank)
  local padded = {}
  for axis = 1, rank do padded[axis] = sizes[axis - rank + #sizes] or 1 end
  return padded
end

---By NumPy's rules; nil where they do not fit.
---@param a Shape
---@param b Shape
---@return Shape?
function shape.broadcast(a, b)
  local rank = math.max(#a, #b)
  local both, other = shape.with_rank(a, rank), shape.with_rank(b, rank)
  for axis, size in ipairs(other) do
    if size ~= both[axis] and size ~= 1 and both[axis] ~= 1 then return nil end
    both[axis] = math.max(both[axis], size)
  end
  return both
end

return shape
