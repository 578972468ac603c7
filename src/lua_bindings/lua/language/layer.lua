-- Layers: how they are made, called and named.
require "language.matrices" -- more methods of tensors
local errors = require "util.errors"
local graph = require "language.graph"
local handle = require "util.handle"
local native = require "native"
local options = require "util.options"
local scope = require "language.scope"
local show = require "util.show"
local tensor = require "language.tensor"
local trace = require "language.trace"
local typed = require "language.typed"

local class = handle.class("a layer", "layer")

---@alias Body fun(p: Scope, g: Graph, x: any, options: table, ...: any): any x and the result are tensors, or Typed

---@class Layer
---@field label string
---@field body Body
---@field options table
---@field given table the options that the script has set
---@field rules Rules? of a built-in one
---@field name string?
---@field on_types OnTypes?
---@field site Site?

---What a built-in layer does with a table of node types: it runs, with weights of its own, on "each" type that has
---features or on "all" types; or it takes them "together". One that does none of these needs a relation.
---@alias OnTypes "each"|"all"|"together"

---@alias AnyLayer fun(g: Graph, x: Tensor): Tensor a plain function, or what a constructor made
---@alias Constructor fun(options: any): AnyLayer

local layer = {}

local constructors = setmetatable({}, { __mode = "k" }) ---@type table<function, string>

local bare_ones = {} ---@type table<function, boolean>

local site_of_function = errors.site_of_function

---@type fun(value: any): Layer?
layer.state = class.state

function class.meta.__tostring(self)
  local made = class.state(self)
  local own = not made.rules and site_of_function(made.body)
  local kind = made.rules and "gnn." .. made.label or own and ("the layer of %s:%d"):format(own.file, own.line)
  return ("%s %s"):format(kind or "a layer", show.settings(made.options, made.rules))
end

---@param item AnyLayer
---@return Site?
function layer.site_of(item)
  return class.state(item) and class.state(item).site or type(item) == "function" and site_of_function(item) or nil
end

---@param frame Frame
---@param body function
---@return Tensor, any ...
local function run(frame, body, ...)
  local results = table.pack(trace.enter(frame, body, ...))
  local result = results[1]
  if typed.is(result) then
    result = trace.enter(frame, typed.map, result, function(rows) return rows end)
  elseif not tensor.is(result) then
    errors.fail_at(site_of_function(body) or frame.site, "this function returned %s; a layer must return a tensor%s",
      result == nil and "nothing" or errors.show(result), result == nil and ", so is a 'return' missing?" or "")
  end
  return result, table.unpack(results, 2, results.n)
end

---Tells whoever watches the layers of one that has ended, and returns its results.
---@param item Layer|function
---@param name string
---@param input any
---@param output any
---@return Tensor, any ...
local function note_end(item, name, input, output, ...)
  local seen = trace.active().seen
  if seen then seen[#seen + 1] = { layer = item, name = name, input = input, output = output } end
  return output, ...
end

---@param made Layer
---@param full_name string
---@param site Site?
---@param g Graph
---@param x Tensor
---@return Tensor
local function run_body(made, full_name, site, g, x, ...)
  local prefix = full_name .. "."
  local frame = { site = site, label = made.label, named_prefix = prefix, unnamed_prefix = prefix }
  if not site_of_function(made.body) then frame.owner = "gnn." .. made.label end
  trace.enter({ site = made.site, label = "", named_prefix = "", unnamed_prefix = "" }, scope.claim, prefix, made)
  local p = scope.new(made, prefix, trace.active().frame.copy)
  if not typed.is(x) or made.on_types == "together" then return run(frame, made.body, p, g, x, made.options, ...) end
  return run(frame, function()
    if not made.on_types then errors.fail "on a graph with node types, wrap it in gnn.per_relation { ... }" end
    return typed.map(x, function(rows, name)
      local passes_on = tensor.is_absent(rows) and made.on_types == "each"
      return passes_on and rows or layer.call_copy(p, name, class.new(made), g:type(name), rows)
    end)
  end)
end

---@param made Layer
---@param full_name string
---@param site Site?
---@param g Graph
---@param x Tensor
---@return Tensor
local function run_layer(made, full_name, site, g, x, ...)
  return note_end(made, full_name, x, run_body(made, full_name, site, g, x, ...))
end

---@param g any
---@param x any
function layer.check_arguments(g, x)
  if graph.is(g) and (tensor.is(x) or typed.is(x)) then return end
  errors.fail("a layer is called as layer(g, x), with a graph and a tensor, not with %s and %s",
    errors.show(g), errors.show(x))
end

---Runs a layer that stands at a position of a holder, whose prefix is given.
---@param prefix string
---@param position string|integer
---@param item AnyLayer
---@param g Graph
---@param x Tensor
---@return Tensor
function layer.call_at(prefix, position, item, g, x, ...)
  local made = class.state(item) ---@type Layer?
  if made then return run_layer(made, prefix .. (made.name or position), made.site, g, x, ...) end
  local site = site_of_function(item)
  return note_end(item, prefix .. position, x, run({
    site = site or trace.active().frame.site,
    label = site and "function" or "activation",
    named_prefix = prefix,
    unnamed_prefix = prefix .. position .. ".",
  }, item, g, x, ...))
end

---Runs layers one after another, under their positions. What one returns after its output goes to each later one, until
---another returns more than its output.
---@param prefix string
---@param items AnyLayer[]
---@param g Graph
---@param x Tensor
---@return Tensor, any ...
function layer.chain(prefix, items, g, x, ...)
  local more, has_returned = table.pack(x, ...), false
  for i, item in ipairs(items) do
    local results = table.pack(layer.call_at(prefix, i - 1, item, g, x, table.unpack(more, 2, more.n)))
    x = results[1]
    -- On a relation, the first layer's third argument is the receivers' rows.
    if results.n > 1 or g.name and not has_returned then more, has_returned = results, true end
  end
  return x, table.unpack(more, 2, has_returned and more.n or 1)
end

---Runs a layer with a set of weights that belongs to this key, and is named under it.
---@param p Scope of the holder
---@param key string
---@param item AnyLayer
---@param g Graph
---@param x Tensor
---@return Tensor
function layer.call_copy(p, key, item, g, x, ...)
  local outer, made = trace.active().frame, class.state(item)
  local prefix = scope.state(p).prefix .. key .. "."
  local copy = (outer.copy or "") .. key .. "/"
  local frame = { site = outer.site, label = outer.label, named_prefix = prefix, unnamed_prefix = prefix, copy = copy }
  if not made then return run(frame, item, g, x, ...) end
  return trace.enter(frame, run_layer, made, prefix:sub(1, -2), made.site, g, x, ...)
end

class.meta.__call = native.public(function(self, g, x, ...)
  local active, made = trace.active(), class.state(self)
  layer.check_arguments(g, x)
  if made.name then return run_layer(made, active.frame.named_prefix .. made.name, trace.site(), g, x, ...) end
  local prefix, orders = active.frame.unnamed_prefix, active.build.orders
  local order = orders[prefix] or { count = 0 }
  orders[prefix] = order
  if not order[made] then order[made], order.count = order.count, order.count + 1 end
  return run_layer(made, prefix .. order[made], trace.site(), g, x, ...)
end)

---@param owner string
---@param item any
---@param position integer?
local function check_item(owner, item, position)
  local place = position and ("item %d of %s"):format(position, owner) or owner .. "'s inner layer"
  local constructor = constructors[item]
  if constructor then
    local built_in = constructor:match "^gnn%.(.*)"
    local site = built_in and errors.caller_matching("gnn%." .. built_in .. "%s*[,;}\n]") or errors.caller()
    errors.fail_at(site, "%s is %s, which was never called; write it with its options, or with () for none",
      place, constructor)
  elseif item == nil then
    errors.fail_at(errors.caller_matching "%f[%w_]nil%s*[,;]", "%s is nil; a list of layers cannot have holes", place)
  elseif type(item) ~= "function" and not class.state(item) then
    errors.fail("%s is %s, but must be a layer or a function of (g, x)", place, errors.show(item))
  end
end

function scope.methods.call(p, position, item, g, x, ...)
  if math.type(position) ~= "integer" then options.value("p:call", 1, position or false, scope.NAME) end
  check_item("p:call", item)
  layer.check_arguments(g, x)
  return layer.call_at(scope.state(p).prefix, position, item, g, x, ...)
end

function scope.methods.call_copy(p, key, item, g, x, ...)
  options.value("p:call_copy", 1, key or false, scope.NAME)
  check_item("p:call_copy", item)
  layer.check_arguments(g, x)
  return layer.call_copy(p, key, item, g, x, ...)
end

---Checks the layers in a table's list part, and returns them.
---@param owner string
---@param given table
---@return AnyLayer[]
function layer.list(owner, given)
  local items, count = {}, 0
  for key in pairs(given) do
    if math.type(key) == "integer" then
      if key < 1 then errors.fail("%s has an item at index %d; lists count from 1", owner, key) end
      count = math.max(count, key)
    end
  end
  for i = 1, count do
    items[i] = bare_ones[given[i]] and given[i]() or given[i]
    check_item(owner, items[i], i)
  end
  return items
end

---@param default AnyLayer?
---@param owner string
---@return Rule
function layer.rule(default, owner)
  return {
    expects = "a layer, such as gnn.mlp { 64, 64 }, or a function of (g, x)",
    default = default,
    required = not default,
    type = "gnn.Layer",
    placeholder = "network",
    accepts = function(item)
      if constructors[item] then check_item(owner, item) end
      return type(item) == "function" or class.state(item)
    end,
  }
end

---@param owner string
---@return Rule
function layer.optional_rule(owner)
  local rule = layer.rule(nil, owner)
  rule.required, rule.placeholder = false, "layer"
  return rule
end

---@param owner string
---@return Rule
function layer.table_rule(owner)
  local function accepts(layers)
    if type(layers) ~= "table" or getmetatable(layers) then return false end
    for _, item in pairs(layers) do check_item(owner, item) end
    return true
  end
  return { expects = "a table of layers by name", default = {}, accepts = accepts, type = "table<string, gnn.Layer>" }
end

---@param owner string
---@param label string
---@param body Body
---@param on_types OnTypes?
---@param rules Rules?
---@param check fun(given: table): table
---@return Constructor
local function new_constructor(owner, label, body, on_types, rules, check)
  local constructor = native.public(function(...)
    if trace.current then
      errors.fail("%s is called while the model is traced; make it outside the function, and use it here", owner)
    end
    local given = options.of_call(owner, ...)
    local checked = check(given)
    local name = options.value(owner, "name", given.name, scope.NAME)
    return class.new {
      label = label, body = body, options = checked, given = given, rules = rules, name = name, on_types = on_types,
      site = errors.caller(),
    }
  end)
  constructors[constructor], show.names[constructor] = owner, owner
  return constructor
end

---A built-in layer: gnn.layer, with rules for its options. These rules and the comment at the head of its file give its
---annotations and its row of the manual, through `./dev generate`.
---@param label string
---@param rules table<any, any> Rules, and perhaps `on_types`
---@param body Body
---@param check_list (fun(owner: string, checked: table))? for a layer whose options are a list
---@return Constructor
function layer.define(label, rules, body, check_list)
  local owner, on_types = "gnn." .. label, rules.on_types
  rules.name, rules.on_types = scope.NAME, nil
  return new_constructor(owner, label, body, on_types, rules, function(given)
    local checked = options.check(owner, given, rules, check_list ~= nil)
    if check_list then check_list(owner, checked) end
    return checked
  end)
end

---Lets a list of layers hold the constructor itself, as it may an activation.
---@param constructor Constructor
---@return Constructor
function layer.needs_no_call(constructor)
  bare_ones[constructor] = true
  return constructor
end

---gnn.layer
---@param body Body
---@return Constructor
function layer.from_formula(body)
  if type(body) ~= "function" then
    errors.fail("gnn.layer takes a function of (p, g, x, options), not %s", errors.show(body))
  end
  local function as_given(given) return given end
  return new_constructor("a constructor from gnn.layer", "layer", body, "together", nil, as_given)
end

return layer
