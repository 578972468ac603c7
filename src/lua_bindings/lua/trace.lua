-- The trace in progress: running the model once, on tensors that only record what is done to them.
local errors = require "errors"

---What a model's traces share.
---@class Build
---@field session Session
---@field owners table<string, Layer|Parameter> of each full name
---@field orders table<string, table<Layer|"count", integer>> the unnamed layers that each function has called
---@field parameters table<Layer, table<string, Parameter>>
---@field shapes { name: string, shape: integer[] }[]

---A layer or a plain function that is running.
---@class Frame
---@field site Site?
---@field label string
---@field owner string? the built-in layer's name, for errors from inside it
---@field named_prefix string for the named layers that it calls
---@field unnamed_prefix string

---@class Trace
---@field build Build
---@field training boolean
---@field frame Frame
---@field updates table<Parameter, Tensor>
---@field updated Parameter[] in order

local trace = {
  current = nil, ---@type Trace?
}

---@return Trace
function trace.active()
  return trace.current or errors.fail "tensors and layers work only inside a layer, while the model is traced"
end

---Runs a layer's body. On the stack it marks where the lines of outer layers begin.
---@param frame Frame
---@param body function
---@return any
function trace.enter(frame, body, ...)
  local active = trace.active()
  local outer = active.frame
  active.frame = frame
  local result = body(...)
  active.frame = outer
  return result
end

---The script line that is responsible for what happens now.
---@return Site?
function trace.site()
  return errors.caller(trace.enter) or trace.current and trace.current.frame.site
end

---The session, with new nodes marked as coming from the present line.
---@return Session
function trace.session()
  local active, site = trace.active(), trace.site()
  local place = site and ("%s:%d "):format(site.file:match "[^/]*$", site.line) or ""
  active.build.session:set_site(place .. active.frame.label)
  return active.build.session
end

---A message handler for whatever runs a script's code.
---@param message any
---@return string
function trace.handle_error(message)
  local frame = trace.current and not errors.caller(trace.enter) and trace.current.frame
  return errors.explain(message, trace.site(), frame and frame.owner or nil)
end

return trace
