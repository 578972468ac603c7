-- Formulas that several layers share. `prefix` goes before their parameters' names.
local errors = require "util.errors"
local native = require "native"
local options = require "util.options"
local scope = require "language.scope"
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

---Adds the layer's own bias, which starts at 0.
---@param p Scope
---@param x Tensor
---@param has_bias boolean
---@return Tensor
function formulas.add_bias(p, x, has_bias)
  return has_bias and x + p:weight("bias", { x.width }, "zeros") or x
end

---The two products of torch's recurrent cells, each cut into its gates.
---@param p Scope
---@param format string of a parameter's name, from its kind and "ih" or "hh"
---@param gates integer
---@param x Tensor
---@param state Tensor
---@return Tensor[] of_input
---@return Tensor[] of_state
function formulas.recurrent_gates(p, format, gates, x, state)
  local width = state.width
  local function project(part, rows)
    local init, each = { uniform = 1 / math.sqrt(width) }, {}
    local all = rows:linear(p:weight(format:format("weight", part), { gates * width, rows.width }, init),
      p:weight(format:format("bias", part), { gates * width }, init))
    for i = 1, gates do each[i] = all:slice((i - 1) * width, width) end
    return each
  end
  return project("ih", x), project("hh", state)
end

---The sum or another aggregate of the senders' rows, each times its edge's weight.
---@param g Graph
---@param aggregate string
---@param x Tensor
---@return Tensor
function formulas.weighted(g, aggregate, x)
  return g[aggregate](g, g.weighted and g:src(x) * g:weights() or g:src(x))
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
  local centred, offset = x - mean, nil
  if training then
    if select(3, trace.program():describe(tensor.value(x, "batch norm"))) == "graphs" then
      trace.active().build.norm_of_graphs = trace.site()
    end
    local old_mean, old_variance, rows = mean, variance, x:row_count()
    -- Any constant may be taken off first. The gradient then needs one round of sums over the rows, and not two.
    local shift = x:detach():mean_rows()
    centred = x - shift
    offset = centred:mean_rows()
    mean, variance = shift + offset, ((centred ^ 2):mean_rows() - offset ^ 2):clamp_min(0)
    local unbiased = variance * (rows / (rows - 1):clamp_min(1))
    -- One row has no variance, so such a batch leaves the statistics alone.
    local momentum = (1 - (2 - rows):clamp_min(0)):clamp_min(0) * o.momentum
    p:update(prefix .. "running_mean", old_mean + (mean - old_mean) * momentum)
    p:update(prefix .. "running_var", old_variance + (unbiased - old_variance) * momentum)
    p:update(prefix .. "num_batches_tracked", batches + 1)
  end
  local scale = (variance + o.eps) ^ -0.5
  if o.affine then scale = scale * p:weight(prefix .. "weight", shape, "ones") end
  local bias = o.affine and p:weight(prefix .. "bias", shape, "zeros")
  if offset then bias = (bias or 0) - offset * scale end
  return bias and centred * scale + bias or centred * scale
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
    edge_features = options.boolean(false),
    residual = options.boolean(false),
    bias = options.boolean(true),
  }
end

---Whether the weights that are being loaded have a tensor of just this name, in the layer.
---@param p Scope
---@param name string
---@return boolean
function formulas.is_loaded(p, name)
  return native.options.load ~= nil and native.has_tensor(scope.state(p).prefix .. name)
end

---The graph with self-loops, if the layer wants them. DGL's layers add none, which their weights do not show.
---@param p Scope
---@param g Graph
---@param o { self_loops: boolean }
---@param dgl_name string of a weight
---@return Graph
function formulas.loop_unless_dgl(p, g, o, dgl_name)
  if scope.state(p).layer.given.self_loops == nil and formulas.is_loaded(p, dgl_name) then
    errors.fail("%s has DGL's names, and its layer adds no self-loops as PyG's does; set self_loops = false, or true "
      .. "if its graph had them added", native.options.load)
  end
  return o.self_loops and g:with_self_loops() or g
end

---What GAT and GATv2 make of the edges' features. As in PyG, a node's loop has the mean of its other edges' features.
---@param p Scope
---@param g Graph
---@param o { heads: integer, self_loops: boolean, [1]: integer }
---@return Tensor for each edge and head
function formulas.attention_edges(p, g, o)
  local e = g:edge_features()
  if o.self_loops and g.senders == g.receivers then
    local others = tensor.where(g:loops(), 0, e)
    e = tensor.where(g:loops(), g:dst(g:sum(others) / (g:degree() - 1):clamp_min(1)), others)
  end
  return e:linear(p:weight("lin_edge.weight", { o.heads * o[1], e.width })):heads(o.heads)
end

---What GAT and GATv2 do once they have their scores.
---@param p Scope
---@param g Graph
---@param scores Tensor for each edge and head
---@param values Tensor for each node and head
---@param receivers Tensor the layer's input
---@param o { dropout: number, concat: boolean, bias: boolean, residual: boolean, heads: integer, [1]: integer }
---@return Tensor
function formulas.attend(p, g, scores, values, receivers, o)
  local heads = g:sum(g:softmax(scores):dropout(o.dropout) * g:src(values))
  -- DGL has a bias for each head, also where they are then averaged.
  local has_biases = o.bias and not o.concat and o.heads > 1 and native.options.load
    and native.stored_shape(scope.state(p).prefix .. "bias")[1] == o.heads * o[1]
  if has_biases then heads = heads + p:weight("bias", { o.heads * o[1] }, "zeros"):heads(o.heads) end
  local out = o.concat and heads:flatten() or heads:mean_heads()
  if o.residual then out = out + receivers:linear(p:weight("res.weight", { out.width, receivers.width })) end
  return formulas.add_bias(p, out, o.bias and not has_biases)
end

return formulas
