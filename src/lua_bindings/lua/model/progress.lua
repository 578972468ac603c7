-- What a run says as it goes.
local graph = require "language.graph"
local native = require "native"
local show = require "util.show"

local dataset, options = native.dataset, native.options

local progress = {}

local TASKS = {
  classification = "%d classes",
  binary = "one binary label",
  multi_label = "%d binary labels",
  link = "predicting links",
  regression = "regression of width %d",
}

local is_silent = false

---@param format string
local function say(format, ...)
  if not options.quiet and not is_silent then native.write("progress", format:format(...)) end
end
progress.say = say

---@param text string
function progress.warn(text)
  if not is_silent then native.write("progress", "warning: " .. text) end
end

---For work that is done again, and has been told of.
---@param f function
---@return any
function progress.silently(f, ...)
  local was_silent = is_silent
  local _ <close> = setmetatable({}, { __close = function() is_silent = was_silent end })
  is_silent = true
  return (f(...))
end

---The dataset's optional ones.
---@return string[]
local function edge_arrays()
  local names = {}
  for _, set in ipairs(dataset.edge_sets) do
    if set.features > 0 or set.fault then names[#names + 1] = set.name and set.name .. "/edge_attr" or "edge_attr" end
  end
  if not dataset.is_typed and (dataset.relations > 0 or dataset.edge_type_fault) then
    names[#names + 1] = "edge_type"
  end
  return names
end

---@param chosen Task
---@return string
local function what_is_predicted(chosen)
  local names, kinds = {}, { regression = "an amount", multi_label = "yes or no for each" }
  for c = 1, math.min(dataset.classes, 6) do names[c] = show.printable(dataset.class_names[c] or tostring(c - 1)) end
  local detail = kinds[chosen.kind] or table.concat(names, ", ") .. (dataset.classes > #names and ", ..." or "")
  if dataset.positive and not kinds[chosen.kind] then
    detail = detail .. "; positive: " .. names[dataset.positive + 1]
  end
  return ("%s of each %s (%s)"):format(dataset.target_columns or "the label",
    dataset.examples == "node" and dataset.types[dataset.target_type + 1].name or dataset.examples, detail)
end

---Only columns have names to tell.
---@param compiled Compiled
local function say_inputs(compiled)
  local inputs, chosen = {}, compiled.task
  for _, own in ipairs(dataset.types) do
    inputs[#inputs + 1] = own.columns and (own.name and own.name .. ": " or "") .. own.columns
  end
  for _, set in ipairs(dataset.edge_sets) do
    if set.columns and graph.arrays_used[set.name and set.name .. "/edge_attr" or "edge_attr"] then
      inputs[#inputs + 1] = ("%s: %s"):format(set.name or "the edges", set.columns)
    end
  end
  if chosen and compiled.build.is_force_field then
    return say("predicting: %s%s%s", dataset.target_columns or "y", dataset.has_forces and ", forces" or "",
      dataset.has_stresses and ", stress" or "")
  end
  if not chosen or not (inputs[1] or dataset.target_columns) then return end
  say("predicting: %s", chosen.kind == "link" and "links" or what_is_predicted(chosen))
  say("from: %s", inputs[1] and table.concat(inputs, "; ") or dataset.types[dataset.target_type + 1].features > 0
    and "features without names" or "the graph alone")
end

---@param compiled Compiled
function progress.dataset(compiled)
  local parts = { ("%d nodes"):format(dataset.nodes) }
  if dataset.is_set then table.insert(parts, 1, ("%d graphs"):format(dataset.graphs)) end
  parts[#parts + 1] = ("%d %sedges%s"):format(dataset.edges, dataset.weighted and "weighted " or "",
    dataset.symmetric and "" or " (a directed graph)")
  parts[#parts + 1] = dataset.is_typed and ("%d relations"):format(dataset.relations)
    or ("%d features"):format(dataset.types[1].features)
  if compiled.task then
    parts[#parts + 1] = compiled.build.is_force_field and "a force field"
      or TASKS[compiled.task.kind]:format(compiled.task.width)
  end
  say("data: %s: %s", dataset.name, table.concat(parts, ", "))
  if dataset.is_typed then
    local types = {}
    for i, own in ipairs(dataset.types) do
      types[i] = ("%s (%d nodes, %d features)"):format(own.name, own.nodes, own.features)
    end
    say("node types: %s", table.concat(types, ", "))
  end
  say_inputs(compiled)
  if dataset.ranks then
    say("ranks: %d, each with %s", dataset.ranks,
      dataset.is_in_parts and "its own part" or "all the edges and its own nodes' features")
  end
  for note in dataset.notes:gmatch "[^\n]+" do
    local warning = note:match "^warning: (.*)"
    if warning then progress.warn(warning) else say("note: %s", note) end
  end
  if dataset.made_up then say("the %s are random, so only the times mean anything", dataset.made_up) end
  local unused, shown_names = { dataset.unused }, {}
  for _, set in ipairs(dataset.edge_sets) do
    shown_names[set.name and set.name .. "/edge_attr" or "edge_attr"] = set.columns
      and ("%s of %s, since the model reads no edge's features"):format(set.columns, set.name or "the edges")
  end
  for _, name in ipairs(compiled.model.train.loop and {} or edge_arrays()) do -- a loop's steps are not traced yet
    if not graph.arrays_used[name] then unused[#unused + 1] = shown_names[name] or name end
  end
  for _, name in ipairs { "edge_mask", "edge_prob", "edge_weight" } do
    local lacking, is_used = {}, (compiled.model.train.sample or {}).by == name
    for _, set in ipairs(dataset.edge_sets) do lacking[#lacking + 1] = not set[name] and (set.name or "") or nil end
    if not is_used and name ~= "edge_weight" and #lacking < #dataset.edge_sets then unused[#unused + 1] = name end
    if is_used and #lacking > 0 then
      say("without %s, and so filled with %g: %s", name, compiled.model.train.sample.fill, table.concat(lacking, ", "))
    end
  end
  for _, own in ipairs(compiled.model.train.loop and {} or dataset.types) do
    local name = own.name and own.name .. "/pos" or "pos"
    local is_used = graph.arrays_used[name] or compiled.model.data.radius or compiled.model.data.nearest
    if (own.dimensions > 0 or own.positions_fault) and not is_used then unused[#unused + 1] = name end
  end
  if dataset.has_forces and not compiled.build.is_force_field then
    unused[#unused + 1] = 'forces, which are for train = { task = "energy" }'
  end
  if #unused > 0 then say("not used: %s", table.concat(unused, ", ")) end
end

---@param task Task
---@param train integer
---@param val integer
---@param test integer
function progress.split(task, train, val, test)
  if task.kind == "link" then
    local sources = {
      drawn = ("by split seed %d"):format(options.split_seed), stored = "as the files have them", latest = "by time",
    }
    local source = sources[dataset.test_links]
    if dataset.val_links ~= dataset.test_links then
      source = ("for the test %s, and for validation %s"):format(source, sources[dataset.val_links])
    end
    return say("split: %s %s: %d train, %d val, %d test; only the first carry messages",
      dataset.has_triples and "triples" or "links", source, train, val, test)
  end
  local has_classes = task.kind == "classification" or task.kind == "binary"
  local kind = has_classes and "stratified" or "random"
  local source = ("%s 60/20/20 by split seed %d"):format(kind, options.split_seed)
  if options.folds > 0 then
    source = ("%d %s folds by split seed %d; the first has"):format(options.folds, kind, options.split_seed)
  elseif dataset.has_split then
    source = dataset.split_note or "stored in the file"
    if dataset.uses_all_splits then
      source = ("each of the %d that are stored; the first has"):format(dataset.splits)
    elseif dataset.splits > 1 then
      source = ("'%s' of the %d that are stored"):format(dataset.split_name, dataset.splits)
    elseif dataset.split_name ~= "0" and not dataset.split_note then
      source = ("'%s', %s"):format(dataset.split_name, source)
    end
  end
  local left_out = has_classes and dataset.unlabelled or 0
  say("split: %s: %d train, %d val, %d test%s", source, train, val, test,
    left_out > 0 and ("; %d are left out as unlabelled"):format(left_out) or "")
  if dataset.masks_overlap and options.folds == 0 then
    progress.warn "the validation set overlaps another, with examples in more than one mask"
  end
end

---@param compiled Compiled
function progress.link_batches(compiled)
  local batches = compiled.link_batches
  if not batches or not batches.is_whole or compiled.epochs == 0 then return end
  say("batches: %d in an epoch, each on the whole graph", -(-dataset.link_examples // batches.links))
end

---@param names string[] of the classes that are tested on, and were not trained on
---@param fold integer
function progress.untrained(names, fold)
  if not names[1] then return end
  local place = (options.folds > 0 or dataset.uses_all_splits) and (" of split %d"):format(fold) or ""
  progress.warn(("the test set%s has %s that training lacks: '%s'%s"):format(place,
    #names > 1 and #names .. " classes" or "a class", table.concat(names, "', '", 1, math.min(#names, 8)),
    #names > 8 and ", ..." or ""))
end

---Tells how the split respects what the loaded model has seen.
---@param task Task
---@param held_out integer
---@param kept integer examples that have the part that they had
---@param withheld integer examples that the split would score, though the model has learnt from them
function progress.seen(task, held_out, kept, withheld)
  local path, noun = options.load or options.resume, task.kind == "link" and "links" or "examples"
  if kept > 0 then say("split: the %d %s that %s has seen keep the parts that they had", kept, noun, path) end
  if withheld > 0 then
    progress.warn(("%d held-out %s are not scored, since %s was trained or validated on them"):format(withheld, noun,
      path))
  end
  if not options.has_unknown_past or options.is_hosted or held_out == 0 then return end
  local doubt = ("%s does not tell all that it was trained on, so scores may include such %s"):format(path, noun)
  -- A stored split is most likely the one that it had.
  if dataset.has_split and options.folds == 0 and task.kind ~= "link" then return say("note: %s", doubt) end
  progress.warn(doubt)
end

---@param task Task
---@param part string
---@param metric number?
---@return string
local function score_text(task, part, metric)
  if not metric or metric ~= metric then return "" end
  if task.classifies then return ("  %s %s %.2f%%"):format(part, task.metric, 100 * metric) end
  return ("  %s %s %.4g"):format(part, task.metric == "force_mae" and "force MAE" or task.metric:upper(), metric)
end

---@param log Log
function progress.traffic(log)
  if not (dataset.ranks and log.epoch_bytes) then return end
  say("exchanged: %.4g MB in a training epoch, and at most %.4g MB from one rank",
    native.over_ranks("sum", log.epoch_bytes) / 1e6, native.over_ranks("max", log.epoch_bytes) / 1e6)
end

local last_line_at = native.clock()

---A single run gets ten lines, and any run gets one every few seconds.
---@param compiled Compiled
---@param log Log
---@param epoch integer
---@param loss number
---@param now { val_loss: number?, val: number? }
function progress.epoch(compiled, log, epoch, loss, now)
  local is_shown = options.quiet or native.show_epoch(log.trial, log.trials, epoch, compiled.epochs, loss,
    now.val_loss, now.val, compiled.task.metric)
  if is_shown then return end
  local is_due = log.trials == 1 and epoch % math.max(1, compiled.epochs // 10) == 0
  if not is_due and native.clock() < last_line_at + 5 then return end
  last_line_at = native.clock()
  say("epoch %d/%d  loss %.4f%s", epoch, compiled.epochs, loss, score_text(compiled.task, "val", now.val))
end

---@param task Task
---@param run integer
---@param fold integer
---@param outcome Outcome
function progress.outcome(task, run, fold, outcome)
  local names = {}
  if options.runs > 1 then names[1] = ("run %d/%d"):format(run, options.runs) end
  if options.folds > 0 then names[#names + 1] = ("fold %d/%d"):format(fold, options.folds) end
  if dataset.uses_all_splits then names[#names + 1] = ("split %s"):format(show.printable(dataset.split_name)) end
  if outcome.stopped_at then names[#names + 1] = ("stopped early at epoch %d"):format(outcome.stopped_at) end
  if outcome.epoch > 0 then names[#names + 1] = ("kept epoch %d"):format(outcome.epoch) end
  last_line_at = native.clock()
  if #names == 0 then return end
  say("%s%s%s", table.concat(names, ", "), score_text(task, "val", outcome.val), score_text(task, "test", outcome.test))
end

return progress
