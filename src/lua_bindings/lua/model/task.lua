-- What is to be learnt: the dataset's targets, read as the script's `task` and `loss` say.
local errors = require "util.errors"
local native = require "native"

local dataset = native.dataset

---@class Task
---@field kind string
---@field loss string
---@field metric string
---@field classifies boolean
---@field width integer of the output that it calls for

local task = {}

---@return string
local function why_undecided()
  if dataset.targets == "none" and dataset.class_fault then
    return ("%s: %s"):format(dataset.name, dataset.class_fault)
  end
  if dataset.targets == "none" then
    return ("%s has no targets: %s, or only run the model with --epochs 0"):format(dataset.name,
      dataset.has_tables and "name a column with --label" or "give it an array y")
  end
  return ('%s has whole numbers in %s, which may be classes or amounts: say train = { task = "classification" } '
    .. 'or "regression", which models/table.lua and molecule.lua take as task=regression'):format(dataset.name,
    dataset.target_columns and ("'%s'"):format(dataset.target_columns) or "y")
end

---Each kind of task's losses and metrics. The first of each is its default.
local KINDS = {
  classification = {
    loss = { "cross_entropy" }, metric = { "accuracy", "macro_f1", "roc_auc", "f1", "average_precision" },
  },
  binary = { loss = { "binary_cross_entropy" }, metric = { "roc_auc", "accuracy", "f1", "average_precision" } },
  multi_label = {
    loss = { "binary_cross_entropy" }, metric = { "f1", "macro_f1", "roc_auc", "accuracy", "average_precision" },
  },
  link = {
    loss = { "binary_cross_entropy", "bpr", "cross_entropy" },
    metric = {
      "roc_auc", "mrr", "hits@K", "accuracy", "average_precision", "recall@K", "ndcg@K", "filtered_mrr",
      "filtered_hits@K",
    },
  },
  regression = { loss = { "mse", "mae", "huber" }, metric = { "mae", "rmse", "r2" } },
  energy = { loss = { "mae", "mse" }, metric = { "force_mae" } },
}
local KIND_OF_TARGETS = { integer = "classification", real = "regression", multi_label = "multi_label" }

---@param loss string?
---@return string?
local function kind_of_loss(loss)
  if loss == "binary_cross_entropy" then return dataset.target_width > 1 and "multi_label" or "binary" end
  return ({ cross_entropy = "classification", mse = "regression", mae = "regression", huber = "regression" })[loss]
end

---The kind that the script calls for, if it does.
---@param described Model
---@return string?
function task.stated(described)
  if described.train.task == "energy" then return "regression" end
  return described.train.task or kind_of_loss(described.train.loss)
end

---The output width that a dataset suggests before the script has spoken.
---@param facts DatasetFacts
---@return integer?
function task.likely_width(facts)
  if facts.targets == "none" then return nil end
  local may_be_classes = facts.classes > 0 and facts.classes <= native.limits.width
  return may_be_classes and facts.classes or facts.target_width
end

---@param metric string
---@return boolean
local function needs_two_classes(metric)
  return metric ~= "accuracy" and metric ~= "macro_f1"
end

---Of a list, the first that suits the task and the data.
---@param described Model
---@param kind string
---@param option "loss"|"metric"
---@return string
local function chosen_for(described, kind, option)
  local choices, fitting = KINDS[kind][option], nil
  local of_triples = option == "metric" and kind == "link" and described.train.link.triples
  local stated = described.train[option] or of_triples and "filtered_mrr" or choices[1] ---@type string|string[]
  local given = type(stated) == "table" and stated or { stated } ---@type string[]
  for _, name in ipairs(given) do
    for _, choice in ipairs(choices) do
      if choice == name:gsub("@%d+", "@K") then
        if kind ~= "classification" or dataset.classes == 2 or not needs_two_classes(name) then return name end
        fitting = fitting or name
      end
    end
  end
  if not fitting then
    errors.fail_at(described.site, 'train: the %s "%s" is not for %s, which takes "%s"', option, given[1], kind,
      table.concat(choices, '" or "'))
  end
  return fitting --[[@as string]]
end

---Fails unless y holds what this kind of task needs.
---@param described Model
---@param chosen Task
local function check_targets(described, chosen)
  local function need(holds, what)
    if not holds then errors.fail_at(described.site, "%s, which %s does not have", what, dataset.name) end
  end
  if chosen.kind == "multi_label" then
    return need(dataset.targets == "multi_label", "multi_label needs several columns of 0 and 1 in y")
  end
  need(dataset.targets == "integer" or dataset.targets == "whole_float",
    chosen.kind .. " needs one whole number in each row of y")
  if dataset.classes > native.limits.width then
    errors.fail_at(described.site, '%s has labels up to %d, over the limit of %d; is the task "regression"?',
      dataset.name, dataset.classes - 1, native.limits.width)
  end
  if chosen.kind == "binary" then
    need(dataset.classes <= 2, "binary needs labels of only 0 and 1")
    need(dataset.has_class_zero or dataset.unlabelled == 0, "-1 means unlabelled, so binary needs labels of 0")
  elseif needs_two_classes(chosen.metric) then
    need(dataset.classes == 2, ('the metric "%s", unlike "macro_f1", needs two classes'):format(chosen.metric))
  end
end

---Returns the task, or nil and why there is none.
---@param described Model
---@return Task?
---@return string?
function task.choose(described)
  local kind = task.stated(described) or KIND_OF_TARGETS[dataset.targets]
  local is_force_field = described.train.task == "energy"
  local loss = kind and chosen_for(described, is_force_field and "energy" or kind, "loss")
  if kind == "link" then
    local metric = chosen_for(described, kind, "metric")
    if metric == "accuracy" and loss ~= "binary_cross_entropy" then
      errors.fail_at(described.site, 'train: the loss "%s" only orders the scores, so they have no accuracy', loss)
    end
    return { kind = kind, loss = loss, metric = metric, classifies = true, width = 1 }
  end
  if dataset.targets == "none" or not kind then return nil, why_undecided() end
  ---@type Task
  local chosen = {
    kind = kind,
    loss = loss,
    metric = chosen_for(described, is_force_field and dataset.has_forces and "energy" or kind, "metric"),
    classifies = kind ~= "regression",
    width = kind == "classification" and dataset.classes or dataset.target_width,
  }
  if not chosen.classifies then return chosen end
  if dataset.class_fault then return nil, ("%s: %s"):format(dataset.name, dataset.class_fault) end
  check_targets(described, chosen)
  if kind ~= "multi_label" and dataset.classes == 0 then
    return nil, ("%s has no labels: every y is negative"):format(dataset.name)
  end
  return chosen
end

---Whether edge rows are those of a whole list of the dataset's edges, which have ids to be written under.
---@param edges Edges?
---@return boolean
function task.are_stored(edges)
  return edges ~= nil and not edges.loop_weight and not edges.complete_type and (dataset.is_typed or not edges.relation)
end

---Fails unless a value has rows that can be scored and written.
---@param trainer Trainer
---@param value Value
---@param site Site?
---@param is_sampled boolean?
function task.check_rows(trainer, value, site, is_sampled)
  local text, _, rows = trainer:describe(value)
  if rows == "nodes" or rows == "graphs" then return end
  if rows ~= "edges" or not task.are_stored(trainer:edges_of(value)) then
    errors.fail_at(site, "the model's output is %s; it needs node rows or graph rows, or the edge rows of %s", text,
      dataset.is_typed and "a relation" or "g itself")
  elseif is_sampled or dataset.ranks then
    errors.fail_at(site, "an output of edge rows needs all the edges at once, so it cannot go with %s",
      is_sampled and "sample" or "ranks")
  end
end

local REMEDIES = {
  graph = 'add gnn.pool "sum"',
  edge = "end it with a function of (g, x) that returns edge rows, such as g:src(x) * g:dst(x)",
}

---Returns why the model's output cannot be held against the targets, or nil if it can.
---@param chosen Task
---@param trainer Trainer
---@param output Value
---@param needs_exact_width boolean? or else a classifier may have more outputs than classes
---@return string?
function task.misfit(chosen, trainer, output, needs_exact_width)
  local text, width, rows, _, _, node_type = trainer:describe(output)
  local edges = trainer:edges_of(output)
  if chosen.kind == "link" then
    return (rows ~= "pairs" or width ~= 1)
      and 'a model of links gives one number for each pair; end it with gnn.link "dot"' or nil
  elseif dataset.examples == "node" and rows == "graphs" then
    return ("%s has a target for each node, but the model pools them into graphs"):format(dataset.name)
  elseif rows ~= dataset.examples .. "s" then
    return ("%s has a target for each %s, but the model gives %s; %s"):format(dataset.name, dataset.examples,
      rows and rows:sub(1, -2) .. " rows" or text, REMEDIES[dataset.examples] or "g:sum carries edge rows to the nodes")
  elseif edges and (not task.are_stored(edges) or (edges.relation or 0) ~= dataset.target_set) then
    return ("%s has its targets on the edges of %s, but the model gives %s"):format(dataset.name,
      dataset.edge_sets[dataset.target_set + 1].name or "g itself", text)
  elseif rows == "nodes" and node_type ~= dataset.target_type then
    return ("%s has its targets on the node type %s, but the model gives rows of %s"):format(dataset.name,
      dataset.types[dataset.target_type + 1].name, dataset.types[node_type + 1].name)
  elseif width < chosen.width or width > chosen.width and (needs_exact_width or chosen.kind ~= "classification") then
    return ("the model's output has width %d, but %s has %d %s; give the last layer the width gnn.classes"):format(
      width, dataset.name, chosen.width, chosen.kind == "classification" and "classes" or "target columns")
  end
end

return task
