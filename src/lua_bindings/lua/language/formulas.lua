-- Formulas that several layers share. `prefix` goes before their parameters' names.
local errors = require "util.errors"
local native = require "native"
local options = require "util.options"
local tensor = require "language.tensor"
local trace = require "language.trace"

local formulas = {}

---torch.nn.Linear
---@param p Scope
---@param prefix string
---@param x Tensor
---@param width integer
---@param has_bias boolean
---@return Tensor
function formulas.linear(p, prefix, x, width, has_bias)
  local init = { uniform = 1 / math.sqrt(x.width) }
  local product = x:linear(p:weight(prefix .. "weight", { width, x.width }, init))
  return has_bias and product + p:weight(prefix .. "bias", { width }, init) or product
end

formulas.BATCH_NORM_DEFAULTS = { eps = 1e-5, momentum = 0.1, affine = true }

---torch.nn.BatchNorm1d
---@param p Scope
---@param prefix string
---@param x Tensor
---@param training boolean
---@param o { eps: number, momentum: number, affine: boolean }
---@return Tensor
function formulas.batch_norm(p, prefix, x, training, o)
  if #x.shape > 1 then errors.fail "batch norm needs rows of one axis; x:flatten() joins them" end
  local shape = { x.width }
  local mean = p:buffer(prefix .. "running_mean", shape, "zeros")
  local variance = p:buffer(prefix .. "running_var", shape, "ones")
  local batches = p:buffer(prefix .. "num_batches_tracked", {}, "counter")
  if training then
    if select(3, trace.program():describe(tensor.value(x, "batch norm"))) == "graphs" then
      trace.active().build.norm_of_graphs = trace.site()
    end
    local old_mean, old_variance, rows = mean, variance, x:row_count()
    mean = x:mean_rows()
    variance = ((x - mean) ^ 2):mean_rows()
    local unbiased = variance * (rows / (rows - 1):clamp_min(1))
    -- One row has no variance, so such a batch leaves the statistics alone.
    local momentum = (1 - (2 - rows):clamp_min(0)):clamp_min(0) * o.momentum
    p:update(prefix .. "running_mean", old_mean + (mean - old_mean) * momentum)
    p:update(prefix .. "running_var", old_variance + (unbiased - old_variance) * momentum)
    p:update(prefix .. "num_batches_tracked", batches + 1)
  end
  local scale = (variance + o.eps) ^ -0.5
  if not o.affine then return (x - mean) * scale end
  return (x - mean) * (scale * p:weight(prefix .. "weight", shape, "ones")) + p:weight(prefix .. "bias", shape, "zeros")
end

---torch.nn.functional.normalize
---@param x Tensor
---@param norm "l1"|"l2"
---@return Tensor
function formulas.normalize(x, norm)
  if norm == "l1" then return x / x:abs():sum():clamp_min(1e-12) end
  return x / (x * x):sum():clamp_min(1e-24):sqrt()
end

---The receivers' rows, which on a relation of a typed graph are a layer's third argument. Elsewhere they are x.
---@param g Graph
---@param x Tensor
---@param third any
---@return Tensor
function formulas.receivers(g, x, third)
  if g.name and tensor.is(third) then return third end
  if g.senders == g.receivers then return x end
  return errors.fail("%s joins two node types, so call the layer as layer(g, senders, receivers)", g.name)
end

---@return Rules
function formulas.attention_rules()
  return {
    options.width(),
    heads = options.integer(1, 1, native.limits.heads),
    concat = options.boolean(true),
    negative_slope = options.real(0.2),
    dropout = options.fraction(0),
    self_loops = options.boolean(true),
    bias = options.boolean(true),
  }
end

---What GAT and GATv2 do once they have their scores.
---@param p Scope
---@param g Graph
---@param scores Tensor for each edge and head
---@param values Tensor for each node and head
---@param o { dropout: number, concat: boolean, bias: boolean }
---@return Tensor
function formulas.attend(p, g, scores, values, o)
  local heads = g:sum(g:softmax(scores):dropout(o.dropout) * g:src(values))
  local out = o.concat and heads:flatten() or heads:mean_heads()
  return o.bias and out + p:weight("bias", { out.width }, "zeros") or out
end

return formulas
