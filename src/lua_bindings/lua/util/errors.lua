-- Errors that name the script's line.
local native = require "native"

local errors = {}

---@class Site
---@field file string
---@field line integer

---@param format string
---@return any # never
function errors.fail(format, ...)
  return error(format:format(...), 0)
end

errors.caller, errors.site_of_function = native.caller, native.site_of_function

local located = {} ---@type table<string, true>

function errors.forget()
  located = {}
end

---@param site Site?
---@param message string
---@return string
function errors.locate(site, message)
  if located[message] then return message end
  message = (site and ("%s:%d"):format(site.file, site.line) or native.options.script or "gnn") .. ": " .. message
  located[message] = true
  return message
end

---@param site Site?
---@param format string
function errors.fail_at(site, format, ...)
  error(errors.locate(site, format:format(...)), 0)
end

errors.texts = {} ---@type table<string, string> of the scripts that have run, by name

---@param file string
---@return fun(): string? none where it cannot be read
function errors.lines_of(file)
  local text = errors.texts[file] or native.read_text(file) or ""
  return (text:find "[^\n]$" and text .. "\n" or text):gmatch "(.-)\n"
end

---Lua gives a call the line that it starts on. This finds the line, from there on, that holds the culprit.
---@param pattern string
---@return Site?
function errors.caller_matching(pattern)
  local site = errors.caller()
  if not site then return nil end
  local number = 0
  for line in errors.lines_of(site.file) do
    number = number + 1
    if number >= site.line and (line:gsub("%-%-.*", "") .. "\n"):find(pattern) then
      return { file = site.file, line = number }
    end
  end
  return site
end

---Gives a message its place, unless it has one. Lua's own places may be shortened, or inside our modules.
---@param message any
---@param site Site?
---@param owner string? the built-in layer that it comes from
---@return string
function errors.explain(message, site, owner)
  message = tostring(message)
  if located[message] then return message end
  message = message:gsub("^%?:[-?%d]+: ", "") -- our modules have no lines
  local file, line, rest = message:match "^([^\n]-):(%d+): (.*)$"
  if file and site and site.line == tonumber(line) then
    message = rest
  elseif file and file:find "%.lua$" then
    return message
  end
  return errors.locate(site, owner and ("in %s: %s"):format(owner, message) or message)
end

---Edits, counting a swap of neighbours as one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local rows = { [0] = {} }
  for j = 0, #b do rows[0][j] = j end
  for i = 1, #a do
    local row, above = { [0] = i }, rows[i - 1]
    for j = 1, #b do
      row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
      end
    end
    rows[i] = row
  end
  return rows[#a][#b]
end

---@param set table
---@return string[]
function errors.sorted_names(set)
  local names = {}
  for name in pairs(set) do
    if type(name) == "string" then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

---The key of `known` that was probably meant.
---@param wrong any
---@param known table
---@return string?
function errors.nearest(wrong, known)
  wrong = tostring(wrong):sub(1, 64):lower()
  local nearest, least = nil, math.huge
  for _, name in ipairs(errors.sorted_names(known)) do
    local edits = distance(wrong, name:lower())
    local overlaps = math.min(#name, #wrong) >= 3 and (wrong:find(name, 1, true) or name:find(wrong, 1, true))
    if edits < least and (overlaps or 2 * edits < #wrong) then nearest, least = name, edits end
  end
  return nearest
end

---Names the nearest of a table's keys, or else all of them.
---@param wrong any
---@param known table
---@return string
function errors.suggest(wrong, known)
  local nearest, names = errors.nearest(wrong, known), errors.sorted_names(known)
  if nearest then return ("did you mean '%s'?"):format(nearest) end
  return #names > 0 and "the choices are " .. table.concat(names, ", ") or "there are none"
end

---A value as a message shows it.
---@param value any
---@return string
function errors.show(value)
  if type(value) == "string" then return ('"%s"'):format(value:sub(1, 60)) end
  if type(value) == "function" and debug.getinfo(value, "S").what == "C" then
    return "a built-in function that was never called"
  end
  if type(value) == "function" or (type(value) == "table" and not getmetatable(value)) then
    return "a " .. type(value)
  end
  return (tostring(value):gsub(":?\n.*", ""))
end

return errors
