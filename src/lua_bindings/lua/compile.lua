-- From the script's file to a compiled session.
local arguments = require "arguments"
local data = require "data"
local errors = require "errors"
local model = require "model"
local native = require "native"
local new_gnn = require "gnn"
local progress = require "progress"
local run_confined = require "sandbox"
local task = require "task"

local dataset, options = native.dataset, native.options

local DEFAULT_BATCH_SIZE = 32
local PROBE_WIDTH = 7919 -- a prime that no script picks by chance

local reads_classes = false

---@param classes integer?
---@return Model
local function load_model(classes)
  local returned = run_confined(options.script, new_gnn(function()
    reads_classes = true
    return classes or errors.fail("gnn.classes is unknown: %s has no targets, and no weights were loaded%s",
      dataset.name, dataset.types[1].features == 0 and "; --features random:64 makes up features and labels" or "")
  end))
  local described = model.state(returned)
  if described then return described end
  local lines = 0
  for _ in io.lines(options.script) do lines = lines + 1 end
  error(errors.locate({ file = options.script, line = math.max(lines, 1) },
    ("the script returns %s; it must end with 'return gnn.model { ... }'"):format(
      returned == nil and "nothing" or errors.show(returned))), 0)
end

---Traces the model with a telltale gnn.classes, to see which size in the weights file stands for it.
---@param probe Model
---@return integer?
local function width_from_weights(probe)
  for _, parameter in ipairs(model.trace(probe).shapes) do
    local stored = native.stored_shape(parameter.name)
    for axis, size in ipairs(parameter.shape) do
      if size % PROBE_WIDTH == 0 and stored[axis] then return math.max(1, stored[axis] // (size // PROBE_WIDTH)) end
    end
  end
end

---gnn.classes is a plain number, so where it turns out to be another, the script runs again.
---@return Model
local function load_with_classes()
  local guess = task.likely_width() or options.load and PROBE_WIDTH or nil
  local described = load_model(guess)
  data.apply(described.data, described.site)
  local chosen, why_not = task.choose(described)
  if not chosen and not options.load then
    if reads_classes then errors.fail_at(described.site, "%s", why_not) end
    return described
  end
  local width = chosen and chosen.width
    or width_from_weights(guess == PROBE_WIDTH and described or load_model(PROBE_WIDTH))
    or 1 -- the weights then fail to match, with a list of what is missing
  return width == guess and described or load_model(width)
end

---@param described Model
---@return integer
local function choose_batch_size(described)
  local size = described.train.batch_size
  if not dataset.is_set then
    if size then errors.fail_at(described.site, "batch_size counts graphs, but %s is one graph", dataset.name) end
    return 0
  end
  size = math.min(size or DEFAULT_BATCH_SIZE, dataset.graphs)
  return size == dataset.graphs and not dataset.per_graph and 0 or size
end

---Returns why the output cannot be scored, or nil if it can.
---@param session Session
---@param traced Traced
---@param described Model
---@param chosen Task?
---@return string?
local function check_output(session, traced, described, chosen)
  local text, width, rows, _, _, node_type = session:describe(traced.output)
  if rows ~= "nodes" and rows ~= "graphs" then
    errors.fail_at(traced.site or described.site, "the model's output is %s; it needs node rows or graph rows", text)
  end
  return chosen and task.misfit(chosen, rows, width, node_type)
end

---@class Compiled
---@field session Session
---@field model Model
---@field build Build
---@field batch_size integer 0 for the whole dataset
---@field why_unscored string?
---@field task Task? nil where the output cannot be scored
---@field epochs integer
---@field parameters integer

---@return Compiled
return function()
  local described = load_with_classes()
  local train = described.train
  local epochs = options.epochs or train.epochs
  local build, training, evaluation = model.trace(described)
  local session = build.session
  if not train.loop and (epochs == 0 or not train.schedule) then arguments.refuse_unread() end

  local chosen, why_not = task.choose(described)
  local site = chosen and evaluation.site or described.site
  why_not = check_output(session, evaluation, described, chosen) or check_output(session, training, described, chosen)
    or why_not
  if why_not or not chosen then
    if epochs > 0 and not train.loop then errors.fail_at(site, "%s", why_not) end
    if dataset.targets ~= "none" then progress.warn(("the output is not scored: %s"):format(why_not)) end
    chosen = nil
  else
    session:set_loss(chosen.loss, (chosen.metric == "accuracy" or chosen.metric == "mae") and "mean" or chosen.metric)
    local _, width = session:describe(evaluation.output)
    if width > chosen.width then
      progress.warn(errors.locate(site, ("the output has width %d, but %s has only %d classes; is gnn.classes meant?")
        :format(width, dataset.name, chosen.width)))
    end
  end

  local batch_size, loss = choose_batch_size(described), nil
  if epochs > 0 and not train.loop then
    if not select(4, session:describe(training.output)) then
      errors.fail_at(described.site, "the model has no weights to train; --epochs 0 only runs it")
    end
    session:set_site "loss"
    loss = session:loss(training.output)
    session:set_optimizer(train.optimizer)
  end
  local parameters = session:compile {
    output = evaluation.output,
    loss = loss,
    updates = training.updates,
    adaptive = train.optimizer.beta1 ~= nil,
    batch_size = batch_size,
    shares_parameters = train.loop ~= nil,
    evaluates_often = epochs > 1 and train.eval_every > 0,
    settings = described.plan,
  }
  return {
    session = session, model = described, build = build, task = chosen, why_unscored = why_not, epochs = epochs,
    batch_size = batch_size, parameters = parameters,
  }
end
