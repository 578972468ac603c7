-- The losses that a script may choose or write.
local errors = require "util.errors"
local handle = require "util.handle"
local options = require "util.options"
local show = require "util.show"

local class = handle.class("a loss", "loss")

---@class CrossEntropy
---@field weights number[]|"balanced"|nil
---@field smoothing number
---@field site Site?
---@field text string as a script has it

local losses = {}

function class.meta.__tostring(self) return class.state(self).text end

---@param given any
---@return boolean
local function are_weights(given)
  if type(given) ~= "table" or getmetatable(given) then return given == "balanced" end
  local count, total = 0, 0
  for _, weight in pairs(given) do
    if not options.not_negative().accepts(weight) then return false end
    count, total = count + 1, total + weight
  end
  return count == #given and total > 0
end

---@type Rules
local RULES = {
  weights = { expects = '"balanced", or a list with a weight of 0 or more for each class', accepts = are_weights },
  smoothing = options.fraction(0),
}

---gnn.cross_entropy
---@return any
function losses.cross_entropy(...)
  local o = options.check("gnn.cross_entropy", options.of_call("gnn.cross_entropy", ...), RULES)
  o.text = "gnn.cross_entropy " .. show.settings(o, RULES)
  o.site = errors.caller()
  return class.new(o)
end

local NAMED = options.one_of(nil, { "cross_entropy", "binary_cross_entropy", "mse", "mae", "huber", "bpr" })

---@type Rule
losses.RULE = {
  expects = NAMED.expects:gsub(" or", ",") .. ", gnn.cross_entropy { ... } or a function of (out, y, g)",
  accepts = function(v) return NAMED.accepts(v) or class.state(v) or options.is_lua_function(v) end,
}

---Splits the option `loss` into its name, the settings of a cross-entropy, and a script's own function.
---@param train TrainOptions
function losses.read(train)
  local given = train.loss ---@type any
  train.cross_entropy, train.own_loss = class.state(given), type(given) == "function" and given or nil
  train.loss = train.cross_entropy and "cross_entropy" or type(given) == "string" and given or nil
end

return losses
