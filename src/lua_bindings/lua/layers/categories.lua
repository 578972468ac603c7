-- Embeds columns of codes, as OGB's AtomEncoder and BondEncoder do. It takes the rows of nodes or of edges.
-- Output: The sum over the columns c of row x[i, c] of that column's weight. `sizes` lists how many codes each column
--   may have, and by default goes up to the largest in the data. OGB's own encoders have `init = "glorot"`.
-- Parameters: `embeddings.K.weight`
local errors = require "util.errors"
local layer = require "language.layer"
local matrices = require "language.matrices"
local native = require "native"
local options = require "util.options"
local scope = require "language.scope"
local trace = require "language.trace"

---Loaded weights know their sizes.
---@param name string the weight's full name
---@param column Tensor
---@return integer
local function find_size(name, column)
  local known = trace.active().build.owners[name]
  local size = known and known.sizes[1] or native.options.load and native.stored_shape(name)[1]
  local survey = not size and matrices.survey(column)
  return size or survey and survey.largest >= 0 and math.floor(survey.largest) + 1
    or errors.fail "it needs sizes, since its input is not a column of the data"
end

return layer.define("categories", {
  options.width(),
  sizes = options.list_of(nil, options.integer(nil, 1, native.limits.width)),
  init = options.one_of("normal", { "normal", "glorot" }),
  on_types = "each",
}, function(p, _, x, o)
  if o.sizes and #o.sizes ~= x.width then errors.fail("it has %d sizes, but %d columns", #o.sizes, x.width) end
  local out
  for c = 0, x.width - 1 do
    local name, column = ("embeddings.%d.weight"):format(c), x:slice(c, 1)
    local size = o.sizes and o.sizes[c + 1] or find_size(scope.state(p).prefix .. name, column)
    local rows = column:lookup(p:weight(name, { size, o[1] }, o.init == "normal" and { normal = 1 } or o.init))
    out = out and out + rows or rows
  end
  return out
end)
