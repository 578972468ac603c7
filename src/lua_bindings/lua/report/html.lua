-- Markup. A string is always text, and only what `tag` made is markup, so nothing of a user's can become any.
local errors = require "util.errors"

local html = {}

---@class Markup
---@field text string

local MARKUP = {}
local ESCAPES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param value string|number
---@return string
local function escape(value)
  if math.type(value) == "float" then return (("%.2f"):format(value):gsub("%.?0+$", "")) end
  return (tostring(value):gsub("[&<>\"']", ESCAPES):gsub("[%z\1-\8\11-\31]", "?"))
end

---@param pieces string[]
---@param content any text, markup, or a list of them, in which `false` is nothing
local function add_content(pieces, content)
  if getmetatable(content) == MARKUP then
    pieces[#pieces + 1] = content.text
  elseif type(content) == "table" then
    for _, inner in ipairs(content) do add_content(pieces, inner) end
  elseif content then
    pieces[#pieces + 1] = escape(content)
  end
end

---@param name string
---@param parts table attributes by name, with "_" for "-", and then the content as a list
---@return Markup
function html.tag(name, parts)
  local pieces = { "<", name }
  for _, key in ipairs(errors.sorted_names(parts)) do
    pieces[#pieces + 1] = (' %s="%s"'):format(key:gsub("_", "-"), escape(parts[key]))
  end
  pieces[#pieces + 1] = ">"
  add_content(pieces, parts)
  if name ~= "meta" then pieces[#pieces + 1] = ("</%s>"):format(name) end
  return setmetatable({ text = table.concat(pieces) }, MARKUP)
end

return html
