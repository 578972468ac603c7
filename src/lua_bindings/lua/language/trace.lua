-- The trace in progress: running the model once, on tensors that only record what is done to them.
local errors = require "util.errors"

---What a model's traces share.
---@class Build
---@field trainer Trainer
---@field has_classes fun(): boolean whether the task takes the targets as classes
---@field is_force_field boolean? whose forces come from the edges' vectors alone
---@field reads_targets boolean? through g:targets
---@field surveys table<Value, CodeSurvey|false>?
---@field owners table<string, Layer|Parameter> of each full name
---@field orders table<string, table<Layer|"count", integer>> the unnamed layers that each function has called
---@field parameters table<Layer, table<string, table<string, Parameter>>> for each copy of each layer
---@field shapes { name: string, shape: integer[] }[]
---@field reads_mode boolean? a script's own code has read g.training
---@field norm_of_graphs Site? of a batch norm whose rows are graphs
---@field relations integer? that a layer was told to expect
---@field step Planned? that is being traced. It can only use the parameters that the model has.

---A layer or a plain function that is running.
---@class Frame
---@field site Site?
---@field label string
---@field owner string? the built-in layer's name, for errors from inside it
---@field named_prefix string for the named layers that it calls
---@field unnamed_prefix string
---@field copy string? which of their sets of weights its layers use, as for one node type

---@class Trace
---@field build Build
---@field training boolean
---@field frame Frame
---@field site Site? that the program marks new nodes with
---@field label string? and this
---@field updates table<Parameter, Tensor>
---@field embeddings Tensor? the first node rows that went to the receivers of pairs
---@field updated Parameter[] in order
---@field added_loss Tensor? the sum of all from p:add_loss
---@field column_scales ColumnScale[] in order, outside training
---@field seen { layer: Layer|function, name: string, input: any, output: any }[]? gets each layer as it ends

local trace = {
  current = nil, ---@type Trace?
}

local ENDS_ITSELF = { __close = function() trace.current = nil end }

---Closing it ends it, for a trace whose failure a script may catch.
---@param build Build
---@param training boolean
---@param frame { site: Site?, label: string }
---@return Trace
function trace.begin(build, training, frame)
  local outermost = { site = frame.site, label = frame.label, named_prefix = "", unnamed_prefix = "" }
  local active = {
    build = build, training = training, frame = outermost, updates = {}, updated = {}, column_scales = {},
  }
  trace.current = setmetatable(active, ENDS_ITSELF)
  return active
end

---@return Trace
function trace.active()
  return trace.current or errors.fail "tensors and layers work only inside a layer or a step, while it is traced"
end

---Runs a layer's body. On the stack it marks where the lines of outer layers begin.
---@param frame Frame
---@param body function
---@return any ...
function trace.enter(frame, body, ...)
  local active = trace.active()
  local outer = active.frame
  frame.copy = frame.copy or outer.copy
  active.frame = frame
  local results = table.pack(body(...))
  active.frame = outer
  return table.unpack(results, 1, results.n)
end

---The script line that is responsible for what happens now.
---@return Site?
function trace.site()
  return errors.caller(trace.enter) or trace.current and trace.current.frame.site
end

local short_names = {} ---@type table<string, string>

---@param path string
---@return string
local function short_name(path)
  short_names[path] = short_names[path] or path:match "[^/]*$"
  return short_names[path]
end

---The program, with new nodes marked as coming from the present line.
---@return Trainer
function trace.program()
  local active, site = trace.active(), trace.site()
  local label, marked = active.frame.label, active.site
  if label ~= active.label or site ~= marked and not (site and marked and site.line == marked.line
    and site.file == marked.file) then
    active.site, active.label = site, label
    active.build.trainer:set_site(site and ("%s:%d %s"):format(short_name(site.file), site.line, label) or label)
  end
  return active.build.trainer
end

---A message handler for whatever runs a script's code.
---@param message any
---@return string
function trace.handle_error(message)
  local frame = trace.current and not errors.caller(trace.enter) and trace.current.frame
  return errors.explain(message, trace.site(), frame and frame.owner or nil)
end

return trace
