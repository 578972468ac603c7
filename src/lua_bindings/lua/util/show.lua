-- Values as text, for people.
local errors = require "util.errors"

local show = {}

local MOST_ITEMS, WIDEST_LINE, DEEPEST = 40, 100, 4

---What functions are known as, such as "gnn.relu".
show.names = setmetatable({}, { __mode = "k" }) ---@type table<function, string>

---@param text string
---@return string
function show.indent(text)
  return "  " .. text:gsub("\n", "\n  ")
end

---@param f function
---@return string
local function function_text(f)
  local site = errors.site_of_function(f)
  return show.names[f] or site and ("a function, at %s:%d"):format(site.file, site.line) or "a function"
end

---@param t table
---@param depth integer
---@return string[]
local function items_of(t, depth)
  local items, others = {}, {}
  for i, value in ipairs(t) do
    if i > MOST_ITEMS then break end
    items[i] = show.value(value, depth + 1)
  end
  local listed = #items
  if t[listed + 1] ~= nil then items[#items + 1] = ("... %d more"):format(#t - listed) end
  for key in pairs(t) do
    if not (math.type(key) == "integer" and key >= 1 and key <= (listed == MOST_ITEMS and #t or listed)) then
      others[#others + 1] = key
    end
  end
  table.sort(others, function(a, b) return tostring(a) < tostring(b) end)
  for i, key in ipairs(others) do
    if i > MOST_ITEMS then
      items[#items + 1] = ("... %d more"):format(#others - MOST_ITEMS)
      break
    end
    local name = type(key) == "string" and key:match "^[%a_][%w_]*$" or ("[%s]"):format(show.value(key, DEEPEST))
    items[#items + 1] = ("%s = %s"):format(name, show.value(t[key], depth + 1))
  end
  return items
end

---@param value any
---@param depth integer?
---@return string
function show.value(value, depth)
  depth = depth or 0
  if type(value) == "string" then return depth == 0 and value or (("%q"):format(value):gsub("\\\n", "\\n")) end
  if type(value) == "function" then return function_text(value) end
  if type(value) ~= "table" or getmetatable(value) then return tostring(value) end
  if not next(value) then return "{}" end
  if depth >= DEEPEST then return "{ ... }" end
  local items = items_of(value, depth)
  local line = ("{ %s }"):format(table.concat(items, ", "))
  if (#line <= WIDEST_LINE or type(value[1]) == "number") and not line:find "\n" then return line end
  return ("{\n%s,\n}"):format(show.indent(table.concat(items, ",\n")))
end

---The settings that differ from their rules' defaults.
---@param given table
---@param rules Rules?
---@return string
function show.settings(given, rules)
  local own = {}
  for key, value in pairs(given) do
    local rule = rules and rules[key]
    if type(key) ~= "string" or not (rule and rule.default == value) then own[key] = value end
  end
  return show.value(own)
end

---@param count integer
---@param noun string
---@return string
function show.count(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or noun:find "s$" and "es" or "s")
end

---A user's text, without what a terminal would obey.
---@param text string
---@return string
function show.printable(text)
  return (text:gsub("%c", "?"))
end

return show
