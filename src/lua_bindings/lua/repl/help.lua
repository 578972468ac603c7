-- help(): rows of the manual's own tables, whose pages are built in.
local errors = require "util.errors"
local handle = require "util.handle"
local layer = require "language.layer"
local native = require "native"
local show = require "util.show"

local PAGES = { "interactive.md", "layers.md", "language.md", "loops.md", "sampling.md" }
local WIDTH = 100

---@class Entry
---@field cells string[] the first has the signatures
---@field headings string[]
---@field number integer

---@param line string
---@return string[]
local function cells_of(line)
  local cells = {}
  for cell in line:gsub("\\|", "\0"):gmatch "|([^|]*)" do
    cells[#cells + 1] = cell:gsub("%z", "|"):gsub("%[(.-)%]%b()", function(text)
      return not text:find "[%[%]]" and text or nil
    end):match "^%s*(.-)%s*$"
  end
  cells[#cells] = nil
  return cells
end

---Under each name that its first cell has, such as "gnn.gcn", "g:sum" or "epochs".
---@return table<string, Entry[]>
local function read_entries()
  local entries, count = {}, 0
  for _, page in ipairs(PAGES) do
    local headings
    for line in native.page(page):gmatch "([^\n]*)\n" do
      if not line:find "^|" then
        headings = nil
      elseif not headings then
        headings = cells_of(line)
      elseif not line:find "^|%-" then
        count = count + 1
        local entry = { cells = cells_of(line), headings = headings, number = count }
        for code in entry.cells[1]:gmatch "`(.-)`" do
          local name = code:match "^[%a_][%w_.:]*"
          local list = name and entries[name] or {}
          if name and list[#list] ~= entry then entries[name], list[#list + 1] = list, entry end
        end
      end
    end
  end
  return entries
end

---@param text string
---@param indent string
---@return string
local function wrap(text, indent)
  local lines = { indent }
  for word in text:gsub("`", ""):gmatch "%S+" do
    local line = lines[#lines]
    if line ~= indent and utf8.len(line) + utf8.len(word) >= WIDTH then lines[#lines + 1], line = indent, indent end
    lines[#lines] = line .. (line == indent and "" or " ") .. word
  end
  return table.concat(lines, "\n")
end

---@param entry Entry
---@return string
local function entry_text(entry)
  local lines = { wrap(entry.cells[1], "") }
  for i = 2, #entry.cells do
    local heading = entry.headings[i] ~= "" and entry.headings[i] .. ": " or ""
    if entry.cells[i] ~= "" then lines[#lines + 1] = wrap(heading .. entry.cells[i], "  ") end
  end
  return table.concat(lines, "\n")
end

---@param topic any
---@return string? name
local function name_of(topic)
  if type(topic) == "string" then return topic end
  local made = layer.state(topic)
  if made then return made.rules and "gnn." .. made.label or "gnn.layer" end
  local name = show.names[topic] or getmetatable(topic) == "an optimizer" and tostring(topic)
  if name == "a constructor from gnn.layer" then return "gnn.layer" end
  return name and name:match "^[%w_.]+" or getmetatable(topic) == "gnn.args" and "gnn.args" or nil
end

---In the manual's order.
---@param entries table<string, Entry[]>
---@param test fun(name: string, entry: Entry): any
---@return string
local function all_that(entries, test)
  local found, texts = {}, {}
  for name, list in pairs(entries) do
    for _, entry in ipairs(list) do
      if not found[entry] and test(name, entry) then found[#found + 1], found[entry] = entry, true end
    end
  end
  table.sort(found, function(a, b) return a.number < b.number end)
  for i, entry in ipairs(found) do texts[i] = entry_text(entry) end
  return table.concat(texts, "\n")
end

---@param topic any a member of gnn, an object, or a name
---@return string
return function(topic)
  local entries = read_entries()
  if topic == nil or getmetatable(topic) == "gnn" then
    local names = {}
    for i, name in ipairs(errors.sorted_names(entries)) do names[i] = name:match "^gnn%.(.*)" or "" end
    return ("%s\n\n%s"):format(all_that(entries, function(_, entry) return entry.headings[1] == "At the prompt" end),
      wrap("gnn has: " .. table.concat(names, " "), ""))
  end
  local name = name_of(topic)
  local variable = select(3, handle.names_of(topic))
  if not name and variable then
    local prefix = "^" .. (variable == "array" and "a" or variable) .. "[.:]"
    return all_that(entries, function(own) return own:find(prefix) end)
  end
  if not name then errors.fail('there is no help on %s; try help(gnn.gcn) or help "g:softmax"', errors.show(topic)) end
  if name == "train" then
    return all_that(entries, function(_, entry) return entry.headings[1] == "`train` option" end)
  end
  local found = all_that(entries, function(own) return own == name end)
  if found == "" then found = all_that(entries, function(own) return own:match "[.:](.*)" == name end) end
  if found == "" and tostring(name):find "^[%w_]+$" then -- an option
    found = all_that(entries, function(_, entry) return entry.cells[1]:find("[{,] " .. name .. "%f[^%w_]") end)
  end
  if found ~= "" then return found end
  local nearest = errors.nearest(name, entries)
  return errors.fail("there is no help on '%s'%s", name, nearest and ("; did you mean '%s'?"):format(nearest) or "")
end
