-- Batch normalization, as torch.nn.BatchNorm1d.
-- Output: Each column is normalized over the batch's rows in training, and by running statistics in evaluation. A
--   batch of one row does not update them, and a run whose batches all have one row is refused.
-- Parameters: `weight`, `bias`, `running_mean`, `running_var`, `num_batches_tracked`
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
