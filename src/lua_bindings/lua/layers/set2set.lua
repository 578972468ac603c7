-- Vinyals and others' Set2Set pooling, as PyG's Set2Set.
-- Output: In each of the `steps`, an LSTM makes a query q, and r is the sum over the nodes j of graph i of
--   softmax(q · x[j]) x[j]. The last q beside r has twice the input's width.
-- Parameters: `lstm.*`
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

return layer.define("set2set", {
  steps = options.required(options.integer(nil, 1, native.limits.hops), "the number of steps"),
}, function(p, g, x, o)
  local query = g:pool(x):fill(0)
  local cell, out = query, query:concat(query)
  for _ = 1, o.steps do
    local new, old = formulas.recurrent_gates(p, "lstm.%s_%s_l0", 4, out, query)
    cell = (new[2] + old[2]):sigmoid() * cell + (new[1] + old[1]):sigmoid() * (new[3] + old[3]):tanh()
    query = (new[4] + old[4]):sigmoid() * cell:tanh()
    out = query:concat(g:pool(g:softmax(x:dot(g:unpool(query)), "graph") * x, "sum"))
  end
  return out
end)
