-- On a typed graph, layers pass on a table that has a tensor under the name of each node type.
local errors = require "util.errors"
local schema = require "language.schema"
local tensor = require "language.tensor"

---@alias Typed table<string, Tensor>

local typed = {}

local NOUN = "a table of node types"

local function refuse_as_tensor()
  errors.fail "this is a table of node types, not a tensor: take one type's rows from it, or wrap the layer in \z
    gnn.per_type { ... } or gnn.per_relation { ... }"
end

local META = {
  __metatable = NOUN,
  __tostring = function() return NOUN end,
  __index = function(_, key)
    if tensor.has_member(key) then refuse_as_tensor() end
    if type(key) == "string" then schema.node_type(key) end
  end,
  -- Their order would decide which dropout gets which draws.
  __pairs = function(x)
    local names, i = {}, 0
    for name in next, x do names[#names + 1] = name end
    table.sort(names)
    return function()
      i = i + 1
      return names[i], x[names[i]]
    end
  end,
}

for _, event in ipairs { "__add", "__sub", "__mul", "__div", "__pow", "__unm" } do META[event] = refuse_as_tensor end

---@return Typed
function typed.new()
  return setmetatable({}, META)
end

---A script's own table will do, too.
---@param x any
---@return boolean
function typed.is(x)
  return getmetatable(x) == NOUN or (type(x) == "table" and not getmetatable(x) and type(next(x)) == "string")
end

---@param x any
---@param f fun(x: Tensor, name: string): Tensor
---@return Typed
function typed.map(x, f)
  local mapped = typed.new()
  for _, name in ipairs(errors.sorted_names(x)) do
    schema.node_type(name)
    if not tensor.is(x[name]) then errors.fail("the node type %s has %s, not a tensor", name, errors.show(x[name])) end
    mapped[name] = f(x[name], name)
  end
  return mapped
end

---@param x any
---@param node_type NodeType
---@return Tensor
function typed.rows_of(x, node_type)
  if not typed.is(x) then return x end
  return rawget(x, node_type.name) or errors.fail("the table of node types has no %s", node_type.name)
end

return typed
