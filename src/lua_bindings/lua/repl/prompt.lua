-- Text that is typed at the prompt.
local arguments = require "language.arguments"
local context = require "model.context"
local dataset = require "train.dataset"
local errors = require "util.errors"
local handle = require "util.handle"
local interactive = require "repl.interactive"
local native = require "native"
local new_fit = require "repl.fit"
local origin = require "model.origin"
local sandbox = require "model.sandbox"
local show = require "util.show"
local trace = require "language.trace"

---@class Prompt
local prompt = {}

local NAME = "stdin"

local environment = sandbox.new_environment(origin.of_prompt(), interactive.gnn)
environment.help = native.public(function(topic) native.write("report", require "repl.help" (topic)) end)

-- A name that has been given nil is no mistake.
local declared, meta = {}, getmetatable(environment)
local refuse = meta.__index
function meta.__index(_, name) return not declared[name] and refuse(environment, name) or nil end
function meta.__newindex(_, name, value)
  declared[name] = true
  rawset(environment, name, value)
end

show.names[environment.help] = "help: try help() or help(gnn.gcn)"

function interactive.keep(fit)
  environment._ = fit
  return "; the fit so far is in _"
end

---@param handover Handover
function prompt.take(handover)
  if handover.source then
    interactive.data = dataset.new(handover.source)
    environment.data = interactive.data
  end
  environment.model = handover.model or rawget(environment, "model")
  if handover.trained then environment.fit = new_fit(handover.trained, handover.model, interactive.data) end
end

local lines_read = 0

---A local would be gone by the next line, so one that starts the text is made a global.
---@param text string
---@return string
local function without_local(text)
  local lead, rest = text:match "^(%s*)local%s+(.*)$"
  if not rest then return text end
  rest = rest:gsub("^([%w_,%s]+)<const>", "%1")
  if rest:find "^[%w_, ]+%s*$" then return lead .. rest .. " = nil" end
  return (rest:find "^function%s" or rest:find "^[%w_,%s]+=") and lead .. rest or text
end

---As an expression, or else as statements. Lines are numbered across all that has been typed.
---@param text string
---@return function?
---@return string? problem
local function compile(text)
  local before, name = ("\n"):rep(lines_read), "@" .. NAME
  text = text:gsub("^\u{FEFF}", "")
  local chunk, as_expression = load(before .. "return " .. text, name, "t", environment)
  if chunk then return chunk end
  local statements, problem = load(before .. without_local(text), name, "t", environment)
  -- A name alone is no statement, so "f(1," must wait as an expression, and so must "1 +".
  if not statements and tostring(as_expression):find "<eof>$" then return nil, as_expression end
  return statements, problem
end

---@param chunk function
local function run_and_print(chunk)
  local values = table.pack(chunk())
  if values.n == 0 then return end
  local first = values[1]
  for i = 1, values.n do values[i] = show.value(values[i]) end
  environment._ = first
  native.write("report", table.concat(values, table.concat(values):find "\n" and "\n" or "\t"))
end

---@param options RunOptions
---@param text string
---@param may_wait boolean
---@return boolean is_unfinished
function prompt.eval(options, text, may_wait)
  local chunk, problem = compile(text)
  ---@cast problem string
  if not chunk and may_wait and problem:find "<eof>$" then return true end
  lines_read = lines_read + select(2, text:gsub("\n", "")) + (text:find "\n$" and 0 or 1)
  if not chunk then error(problem, 0) end
  interactive.defaults = { script = NAME, seed = options.seed, split_seed = options.split_seed }
  context.begin(interactive.defaults --[[@as RunOptions]])
  arguments.set {}
  trace.current = nil -- a trace may have been stopped before it could end
  environment.require = sandbox.new_require(origin.of_prompt(), environment) -- so that it sees a file as it is now
  native.stoppable(trace.handle_error, run_and_print, chunk)
  return false
end

---@param value any
---@param separator string "." or ":"
---@return table
local function members_of(value, separator)
  local fields, methods = handle.names_of(value)
  if fields then return separator == ":" and (methods or {}) or fields end
  if type(value) == "string" and separator == ":" then return string end
  return type(value) == "table" and value or {}
end

---In a formula that is still being typed, these names have no values yet.
local USUAL = { g = "a graph", x = "a tensor", p = "a layer's p" }

---Calls nothing, and reads only fields that cost nothing.
---@param path string such as "fit.model"
---@return any
local function look_up(path)
  local value = environment ---@type any
  for name in path:gmatch "[^.]+" do
    if type(value) ~= "table" then return nil end
    local is_cheap = handle.names_of(value) and (name == "model" or name == "data" or name == "graph")
    local found, inner = pcall(function() return is_cheap and value[name] or rawget(value, name) end)
    value = found and inner or nil
  end
  return value
end

---@param text string
---@return string[] names that start as the text's last one does
function prompt.complete(text)
  local word = text:match "[%w_.:]*$"
  local path, separator, start = word:match "^(.*)([.:])([%w_]*)$"
  local known = environment
  if path == "" then return {} end -- of a call's result
  if path then
    known = members_of(look_up(path) or setmetatable({}, { __metatable = USUAL[path] }), separator)
  end
  local names = {}
  start = start or word
  for _, name in ipairs(errors.sorted_names(known)) do
    if name:sub(1, #start) == start and name:find "^[%a_][%w_]*$" then names[#names + 1] = name end
  end
  return names
end

return prompt
