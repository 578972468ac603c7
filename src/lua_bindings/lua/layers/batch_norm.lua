local formulas = require "language.formulas"
local layer = require "language.layer"
local options = require "util.options"

local defaults = formulas.BATCH_NORM_DEFAULTS

return layer.define("batch_norm", {
  eps = options.positive(defaults.eps),
  momentum = options.fraction(defaults.momentum),
  affine = options.boolean(defaults.affine),
  on_types = "each",
}, function(p, g, x, o)
  return formulas.batch_norm(p, "", x, g.training, o)
end)
