-- Arrays: the numbers that a step returns, and that a later step may take.
local errors = require "util.errors"
local handle = require "util.handle"
local native = require "native"
local options = require "util.options"
local shape = require "language.shape"

local class = handle.class("an array", "array")

---@class Array
---@field rows integer
---@field width integer
---@field shape Shape
local Array = class.methods

---@class Held
---@field table Table
---@field shape Shape
---@field batch string? the key of the batch that its rows are of

local array = {}

---One number that has no rows becomes a Lua number.
---@param held Held
---@return Array|number
function array.from(held)
  if not held.batch and shape.count(held.shape) == 1 then return held.table:number(0) end
  return class.new(held)
end

---@param value any
---@return boolean
local function is_list(value)
  return type(value) == "table" and not getmetatable(value)
end

---@param value any a number, an array, a list of numbers, or a list of such lists
---@param owner string
---@return Held
function array.hold(value, owner)
  if class.state(value) then return class.state(value) end
  local is_matrix = is_list(value) and is_list(value[1])
  local rows, flat = is_matrix and value or { is_list(value) and value or { value or false } }, {}
  local width = #rows[1]
  for r, row in ipairs(rows) do
    if not is_list(row) or #row ~= width or width == 0 then
      errors.fail("%s: row %d is not a list of %d numbers", owner, r - 1, math.max(width, 1))
    end
    for c = 1, width do
      flat[#flat + 1] = type(row[c]) == "number" and row[c]
        or errors.fail("%s must be a number, a list of numbers or an array, but holds %s", owner, errors.show(row[c]))
    end
  end
  local sizes = shape.read(owner, is_matrix and { #rows, width } or { width })
  return { table = native.table(flat, width), shape = sizes }
end

function class.fields.rows(held) return (held.table:size()) end

function class.fields.width(held) return select(2, held.table:size()) end

function class.fields.shape(held) return shape.copy(held.shape) end

---All of them, or the first and the last few with `false` between.
---@param count integer
---@param few integer
---@return (integer|false)[]
local function shown_indices(count, few)
  local indices = {}
  for i = 0, count <= 2 * few + 1 and count - 1 or few - 1 do indices[i + 1] = i end
  if #indices == count then return indices end
  indices[few + 1] = false
  for i = count - few, count - 1 do indices[#indices + 1] = i end
  return indices
end

function class.meta.__tostring(a)
  local held = class.state(a)
  local rows, width = held.table:size()
  local axes = held.batch and #held.shape > 1 and ", each row of the shape " .. shape.text(held.shape) or ""
  local lines = { ("an array of %d x %d%s%s"):format(rows, width, axes, rows > 0 and ":" or "") }
  for _, r in ipairs(shown_indices(rows, 4)) do
    local cells = { ("%" .. #tostring(rows) + 2 .. "s"):format(r or "...") }
    for _, c in ipairs(r and shown_indices(width, 3) or {}) do
      cells[#cells + 1] = c and ("%10.4g"):format(held.table:number(r * width + c)) or "..."
    end
    lines[#lines + 1] = table.concat(cells, " ")
  end
  return table.concat(lines, "\n")
end

---@param index any
---@param count integer
---@param what string
---@return integer
local function checked(index, count, what)
  return options.value("an array", 1, index, options.required(options.integer(nil, 0, count - 1), what))
end

---@param row integer counted from 0
---@param column integer? which an array of width 1 does without
---@return number
function Array:get(row, column)
  local numbers = class.state(self).table
  local rows, width = numbers:size()
  local is_inside = math.type(row) == "integer" and math.type(column) == "integer"
    and row >= 0 and row < rows and column >= 0 and column < width
  if not is_inside then
    row, column = checked(row, rows, "a row"), checked(column or width == 1 and 0 or nil, width, "a column")
  end
  return numbers:number(row * width + column)
end

---@param row integer counted from 0
---@return number[]
function Array:row(row)
  local numbers, list = class.state(self).table, {}
  local rows, width = numbers:size()
  local first = checked(row, rows, "a row") * width
  for c = 1, width do list[c] = numbers:number(first + c - 1) end
  return list
end

return array
