-- From a model to a compiled trainer.
local arguments = require "language.arguments"
local errors = require "util.errors"
local graph = require "language.graph"
local groups = require "train.groups"
local model = require "model.definition"
local native = require "native"
local progress = require "model.progress"
local saved = require "model.saved"
local show = require "util.show"
local task = require "model.task"

local dataset, options = native.dataset, native.options

local DEFAULT_BATCH_SIZE, DEFAULT_SEEDS, FEWEST_SPARSE_ROWS = 32, 1024, 10000

---@param described Model
---@return integer
local function choose_batch_size(described)
  local size = described.train.batch_size
  if described.train.sample then
    if dataset.examples ~= "node" then
      errors.fail_at(described.site, "sample is for targets on nodes, and %s has them on %ss", dataset.name,
        dataset.examples)
    end
    return math.min(size or DEFAULT_SEEDS, 1 << 30)
  elseif not dataset.is_set then
    -- A model of graphs may be given a single one.
    if size and not (options.saved and options.load or described.train.task == "energy") then
      errors.fail_at(described.site, "batch_size counts graphs, but %s is one graph; for batches of its nodes, "
        .. "add sample = { fanout = { 15, 10 } }", dataset.name)
    end
    return 0
  end
  size = math.min(size or DEFAULT_BATCH_SIZE, dataset.graphs)
  return size == dataset.graphs and dataset.examples ~= "graph" and 0 or size
end

---Returns why the output cannot be scored, or nil if it can.
---@param trainer Trainer
---@param traced Traced
---@param described Model
---@param chosen Task?
---@return string?
local function check_output(trainer, traced, described, chosen)
  if not described.train.link then
    task.check_rows(trainer, traced.output, traced.site or described.site, described.train.sample ~= nil)
  end
  if chosen and chosen.loss == "binary_cross_entropy" and trainer:operation(traced.output) == "sigmoid" then
    return "the model ends with a sigmoid, which the loss and the metrics apply themselves; leave it out"
  end
  -- A script's own loop may be learning embeddings, whose first columns are no classes.
  local is_classifier = not described.train.loop or task.stated(described) or options.saved and options.saved.has_task
  return chosen and task.misfit(chosen, trainer, traced.output, not is_classifier)
end

---Stops a run whose score could not be believed.
---@param described Model
---@param chosen Task?
local function check_training_data(described, chosen)
  if not chosen or chosen.kind == "link" then return end
  if dataset.leak then native.fail("data", ("%s: %s"):format(dataset.name, dataset.leak)) end
  if dataset.train_in_test > 0 and options.folds == 0 then
    native.fail("data", ("%s: its training and test sets overlap, with %s in both; mend the split, or draw one "
      .. "with --split seeded"):format(dataset.name, show.count(dataset.train_in_test, "example")))
  end
  if chosen.kind == "classification" and dataset.classes == 1 and not options.load then
    native.fail("data", ("%s: all its labels are '%s', so there is nothing to learn; give the other rows a class, or "
      .. "choose another column with --label"):format(dataset.name, dataset.class_names[1] or 0))
  end
  if chosen.kind == "classification" and dataset.classes == 2 and not dataset.has_class_zero and dataset.unlabelled > 0
    and not dataset.class_names[1] and not options.load then
    errors.fail_at(described.site,
      "%s has only the class 1, since -1 means unlabelled in an array; write 0 for a class", dataset.name)
  end
end

---@param trainer Trainer
---@param traced Traced
---@param described Model
local function check_links(trainer, traced, described)
  if options.folds > 0 then native.fail("usage", "links have no folds; --split-seed chooses another split") end
  if dataset.is_split_chosen then
    progress.warn "the chosen split is of nodes or graphs, and is not used; --split-seed chooses the split of links"
  end
  if (options.output or ""):find(options.is_predicting and "%.npy$" or ".") and not (traced.embeddings
    and select(3, trainer:describe(traced.embeddings)) == "nodes") then
    errors.fail_at(described.site, "--output is for the node rows that go to the pairs' receivers, and none do")
  end
end

---@class LinkBatches
---@field links integer the most in a batch
---@field negatives integer for each
---@field is_whole boolean
---@field is_ranked boolean

---@param described Model
---@param chosen Task
---@param count_hops fun(): integer
---@return LinkBatches
local function choose_link_batches(described, chosen, count_hops)
  local links, link = require "model.links", described.train.link --[[@as LinkOptions]]
  local is_whole, size = links.choose_batches(described.train, count_hops)
  size = math.max(1, math.min(size, dataset.link_examples))
  if chosen.loss ~= "binary_cross_entropy" and size > native.limits.width then
    errors.fail_at(described.site, 'train: a batch of the loss "%s" has at most %d links', chosen.loss,
      native.limits.width)
  end
  return {
    links = size, negatives = link.negatives, is_whole = is_whole,
    is_ranked = options.is_predicting or links.ranks_all(link, chosen.metric),
  }
end

---Weights keep the scale that they were trained with. Fresh ones get that of the training targets.
---@param trainer Trainer
---@param described Model
---@param chosen Task?
---@param output Value
---@param epochs integer
---@param is_fresh boolean? whether some weights are
local function scale_targets(trainer, described, chosen, output, epochs, is_fresh)
  local is_scaled
  if chosen and chosen.classifies then
    return
  elseif options.resume or not is_fresh then
    is_scaled = options.loaded and options.loaded.is_scaled
  elseif chosen and epochs > 0 then
    is_scaled = model.standardizes(described.train, trainer, output)
  end
  if not is_scaled then return end
  local _, width = trainer:describe(output)
  trainer:add_target_scale(width, chosen and is_fresh or false)
  if epochs == 0 then return end
  progress.say("loss: on targets that are standardized %s",
    is_fresh and not options.resume and "by the training set" or "as in the loaded model")
end

---@param trainer Trainer
---@param settings CrossEntropy?
---@param chosen Task
---@param output Value
local function add_class_weights(trainer, settings, chosen, output)
  if not settings then return end
  local _, width = trainer:describe(output)
  local weights = type(settings.weights) == "table" and settings.weights or nil
  ---@cast weights number[]?
  if weights and #weights ~= width then
    errors.fail_at(settings.site, "gnn.cross_entropy has %d weights, but there are %d classes", #weights, width)
  end
  if settings.weights and width > chosen.width then
    errors.fail_at(settings.site, "class weights need an output of width %d, as gnn.classes is", chosen.width)
  end
  if settings.weights then trainer:add_class_weights(width, weights) end
end

---@class Compiled: Savable
---@field trainer Trainer
---@field model Model
---@field source Source
---@field build Build
---@field batch_size integer 0 for the whole dataset
---@field link_batches LinkBatches?
---@field why_unscored string?
---@field task Task? nil where the output cannot be scored
---@field grouping Grouping? of the built-in loop's optimizer
---@field epochs integer
---@field parameters integer
---@field column_scales ColumnScale[] that are still to be fitted
---@field new_ids integer nodes for which the loaded embedding had no row

---@param described Model
---@param source Source in use, as the model wants it
---@return Compiled
return function(described, source)
  local train = described.train
  local epochs = options.epochs or train.epochs
  saved.check_arguments(described, epochs > 0)
  local build, training, evaluation = model.trace(described)
  local trainer = build.trainer

  local chosen, why_not = task.choose(described)
  local site = chosen and evaluation.site or described.site
  why_not = check_output(trainer, evaluation, described, chosen) or check_output(trainer, training, described, chosen)
    or why_not
  if why_not or not chosen then
    if epochs > 0 and not train.loop or train.link then errors.fail_at(site, "%s", why_not) end
    if dataset.targets ~= "none" then progress.warn(("the output is not scored: %s"):format(why_not)) end
    chosen = nil
  else
    local metric, hits_at = chosen.metric:match "^([^@]+)@?(.*)"
    if train.link then metric = require("model.links").metric(train.link, metric) end
    trainer:set_loss(chosen.loss, (metric == "accuracy" or metric == "mae") and "mean" or metric, tonumber(hits_at),
      train.cross_entropy and train.cross_entropy.smoothing)
    local _, width = trainer:describe(evaluation.output)
    if width > chosen.width then
      progress.warn(errors.locate(site, ("the output has width %d, but %s has only %d classes; is gnn.classes meant?")
        :format(width, dataset.name, chosen.width)))
    end
  end

  if epochs > 0 then check_training_data(described, chosen) end
  local match = options.load and saved.match(trainer)
  local fresh = match and not options.is_fresh and match.fresh -- or else all are
  scale_targets(trainer, described, chosen, evaluation.output, epochs, not fresh or next(fresh) ~= nil)
  if chosen then add_class_weights(trainer, train.cross_entropy, chosen, evaluation.output) end
  if chosen and train.own_loss or build.is_force_field then -- which needs the task and the targets' scale
    training, evaluation = model.trace_with_loss(described, build, chosen)
  end
  if not train.loop and (epochs == 0 or type(train.schedule) ~= "function") and (chosen or not train.own_loss) then
    arguments.refuse_unread()
  end
  local function count_hops()
    local deepest = 0
    for _, key in ipairs { "output", "own_loss", "added_loss" } do
      deepest = math.max(deepest, training[key] and trainer:hops(training[key], true) or 0,
        key ~= "added_loss" and evaluation[key] and trainer:hops(evaluation[key]) or 0)
    end
    return deepest
  end
  local of_links = train.link and choose_link_batches(described, chosen --[[@as Task]], count_hops)
  local batch_size, loss, grouping = of_links and of_links.links or choose_batch_size(described), nil, nil
  if epochs > 0 and build.norm_of_graphs and (batch_size == 1 or dataset.graphs == 1) then
    errors.fail_at(build.norm_of_graphs, "batch norm needs two rows or more, and here each batch is one graph; "
      .. "raise batch_size, or use gnn.layer_norm")
  end
  if epochs > 0 and not train.loop then
    if not select(4, trainer:describe(training.output)) and not training.added_loss then
      errors.fail_at(described.site, "the model has no weights to train; --epochs 0 only runs it")
    end
    trainer:set_site "loss"
    loss, grouping = trainer:loss(training.output, training.own_loss, of_links), groups.assign(train.optimizer, build)
    if training.added_loss then loss = trainer:apply("add", loss, training.added_loss) end
    if not select(4, trainer:describe(loss)) then
      errors.fail_at(errors.site_of_function(train.own_loss), "the loss depends on no weight; it must use the output")
    end
    if grouping.is_frozen then errors.fail_at(train.optimizer.site, "the groups freeze every weight") end
  end
  local is_whole = of_links and of_links.is_whole
  local sampling = (train.sample or train.link)
    and require("model.sampling").for_model(described, is_whole and 0 or count_hops())
  if train.link then check_links(trainer, evaluation, described) end
  local outputs = { trainer:in_target_units(evaluation.output) }
  trainer:set_site "loss"
  if chosen and (not train.link or chosen.loss == "binary_cross_entropy") then
    outputs[2] = trainer:example_losses(evaluation.output, evaluation.own_loss)
  end
  table.move(evaluation.derivatives or {}, 1, 2, #outputs + 1, outputs)
  local parameters = trainer:compile {
    has_forces = build.is_force_field,
    evaluation = outputs,
    training = { loss },
    optimizer = loss and train.optimizer,
    groups = grouping and grouping.numbers,
    clip = train.clip,
    updates = loss and training.updates,
    batch_size = batch_size,
    sampling = sampling or nil,
    negatives = of_links and of_links.negatives,
    is_whole = is_whole,
    is_ranked = of_links and of_links.is_ranked,
    sparse_from = train.optimizer.sparse and 1 or train.optimizer.sparse == nil and FEWEST_SPARSE_ROWS or nil,
    embeddings = evaluation.embeddings,
    shares_parameters = train.loop ~= nil,
    evaluates_often = epochs > 1 and train.eval_every > 0,
    settings = described.plan,
    profiling = options.profile or options.report ~= nil,
  }
  local column_scales = {}
  for _, scale in ipairs(evaluation.column_scales) do
    if not fresh or fresh[scale.means] then table.insert(column_scales, scale) end
  end
  return {
    trainer = trainer, model = described, build = build, task = chosen, why_unscored = why_not, epochs = epochs,
    batch_size = batch_size, parameters = parameters, source = source, output = evaluation.output,
    reads_weighted = graph.arrays_used.weighted, split_seed = options.split_seed,
    column_scales = column_scales, link_batches = of_links,
    grouping = grouping, has_unknown_past = options.has_unknown_past, new_ids = match and match.new_ids or 0,
  }
end
