-- The decoder of link prediction.
-- Output: For each [pair](links.md) j → i, x[j] · x[i]. With `"mlp"`, it is two linear layers on
--   the product x[j] x[i], which has both rows beside it if `directed`. `hidden` defaults to the input's width.
-- Parameters: `lins.K.*`
local formulas = require "language.formulas"
local layer = require "language.layer"
local native = require "native"
local options = require "util.options"

return layer.define("link", {
  options.one_of("dot", { "dot", "mlp" }),
  hidden = options.integer(nil, 1, native.limits.width),
  directed = options.boolean(false),
  on_types = "together",
}, function(p, g, x, o)
  local candidates = g:pairs()
  local sender, receiver = candidates:src(x), candidates:dst(x)
  if o[1] == "dot" then return receiver:dot(sender) end
  local joined = o.directed and (sender * receiver):concat(sender):concat(receiver) or sender * receiver
  local hidden = formulas.linear(p, "lins.0.", joined, o.hidden or sender.width, true):relu()
  return formulas.linear(p, "lins.1.", hidden, 1, true)
end)
