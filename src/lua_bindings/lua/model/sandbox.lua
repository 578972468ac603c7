-- Runs a script in an environment without files, processes or the debug library.
local errors = require "util.errors"
local native = require "native"
local origin = require "model.origin"
local trace = require "language.trace"

local sandbox = {}

local FUNCTIONS = {
  "assert", "error", "getmetatable", "ipairs", "next", "pcall", "rawequal", "rawget", "rawlen", "rawset",
  "select", "tonumber", "tostring", "type", "_VERSION",
}
local LIBRARIES = { "math", "string", "table", "utf8" }
local WITHHELD = {
  collectgarbage = true, coroutine = true, debug = true, dofile = true, io = true, load = true, loadfile = true,
  os = true, package = true, warn = true, xpcall = true,
}

---@param from Origin
---@param name string
---@param environment table
---@return function
local function compile(from, name, environment)
  local path, text = from.folder .. name, origin.text_of(from, name)
  errors.texts[path] = text
  local chunk, problem = load(text:gsub("^\u{FEFF}", ""):gsub("^#[^\n]*", ""), "@" .. path, "t", environment)
  if chunk then return chunk end
  ---@cast problem string
  local line, cause = problem:match "^.-:(%d+): (.*)$"
  if (cause or ""):find "near '<\\%d+>'$" then
    cause = cause .. "; save the script as UTF-8, with plain quotes, hyphens and spaces"
  end
  error(errors.locate(line and { file = path, line = math.tointeger(tonumber(line)) }, cause or problem), 0)
end

local function print_line(...)
  local words = table.pack(...)
  for i = 1, words.n do words[i] = tostring(words[i]) end
  native.write("report", table.concat(words, "\t", 1, words.n))
end

-- No instruction limit reaches a finalizer.
local function set_metatable(object, meta)
  if type(meta) == "table" and rawget(meta, "__gc") ~= nil then errors.fail "a script cannot use __gc" end
  return setmetatable(object, meta)
end

-- Lua's order of string keys changes from run to run, and with it would a model's dropout and a rank's plan.
local function ordered_pairs(t)
  local step, subject, first = pairs(t)
  if step ~= next or type(subject) ~= "table" then return step, subject, first end
  local names = {}
  for key in next, subject do
    if type(key) == "string" then names[#names + 1] = key end
  end
  if #names == 0 then return step, subject, first end
  local keys, others, places = {}, {}, {}
  for key in next, subject do
    if type(key) ~= "string" then table.insert(type(key) == "number" and keys or others, key) end
  end
  table.sort(keys)
  table.sort(names)
  table.move(names, 1, #names, #keys + 1, keys)
  table.move(others, 1, #others, #keys + 1, keys)
  for place, key in ipairs(keys) do places[key] = place end
  return function(_, last)
    for place = (places[last] or 0) + 1, #keys do
      local value = rawget(subject, keys[place])
      if value ~= nil then return keys[place], value end
    end
    return nil, nil
  end, subject, first
end

---@param from Origin
---@param environment table
---@return fun(name: string): any
function sandbox.new_require(from, environment)
  local loaded = { gnn = { environment.gnn } } ---@type table<string, table|false> false while it loads
  return native.public(function(name)
    if type(name) ~= "string" or not name:find "^[%w_-][%w_.-]*$" then
      errors.fail('require takes a name such as "layers.mine", for layers/mine.lua beside the script')
    end
    if loaded[name] == false then errors.fail("'%s' requires itself", name) end
    if not loaded[name] then
      local chunk = compile(from, name:gsub("%.", "/") .. ".lua", environment)
      loaded[name] = false
      loaded[name] = { (chunk(name)) }
    end
    return loaded[name][1]
  end)
end

---The globals, and the locals of the script's functions that are running.
---@param environment table
---@return table<string, true>
local function names_in_scope(environment)
  local names = {}
  for name in pairs(environment) do names[name] = true end
  for level = 2, 200 do
    local frame = debug.getinfo(level, "S")
    if not frame then break end
    for i = 1, frame.source:sub(1, 1) == "@" and 200 or 0 do
      local name = debug.getlocal(level, i)
      if name and name:find "^[%a_]" then names[name] = true end
    end
  end
  return names
end

---@param from Origin for `require`
---@param gnn table
---@return table
function sandbox.new_environment(from, gnn)
  local environment = { gnn = gnn, print = print_line, setmetatable = native.public(set_metatable) }
  environment._G, environment.pairs = environment, native.public(ordered_pairs)
  environment.require = sandbox.new_require(from, environment)
  for _, name in ipairs(FUNCTIONS) do environment[name] = _G[name] end
  for _, name in ipairs(LIBRARIES) do
    environment[name] = {}
    for key, value in pairs(_G[name]) do environment[name][key] = value end
  end
  return setmetatable(environment, {
    __index = function(_, name)
      if WITHHELD[name] then errors.fail("'%s' is not available: scripts are confined", name) end
      local nearest = pcall(function() return gnn[name] end) and "gnn." .. name
        or errors.nearest(name, names_in_scope(environment))
      errors.fail("unknown name '%s'; %s", name,
        nearest and ("did you mean '%s'?"):format(nearest) or "is a string unquoted, or a local not yet declared?")
    end,
  })
end

---Returns what the script returns.
---@param from Origin
---@param gnn table
---@return any
function sandbox.run(from, gnn)
  if not native.limits.is_guest then math.randomseed(from.seed) end
  local chunk = compile(from, from.files[1].name, sandbox.new_environment(from, gnn))
  return (native.confined(trace.handle_error, chunk))
end

return sandbox
