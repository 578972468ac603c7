-- The settings of link prediction: a model's train.link, and what follows from its loss and its metric.
local errors = require "util.errors"
local native = require "native"
local options = require "util.options"
local schema = require "language.schema"

local dataset = native.dataset

---@class LinkOptions
---@field relation string?
---@field triples boolean
---@field val number
---@field test number
---@field time string?
---@field negatives integer 0 where a link's rivals are all its candidates
---@field whole_graph boolean|"auto"|nil

local links = {}

local DEFAULT_BATCH_SIZE, MANY_BATCHES, FEW_BATCHES, LARGEST_BATCH = 1024, 32, 4, 1 << 20

---@type Rules
local RULES = {
  relation = options.text "a relation's name",
  triples = options.boolean(false),
  val = options.fraction(0.05),
  test = options.fraction(0.1),
  time = { expects = "a column", accepts = function(v) return type(v) == "string" or math.type(v) == "integer" end },
  negatives = options.integer(nil, 1, native.limits.negatives),
  whole_graph = { expects = 'true, false or "auto"', accepts = function(v) return v == "auto" or v == not not v end },
}

---Whether the loss compares each link with other receivers for its sender.
---@param train TrainOptions
---@return boolean
local function compares(train)
  return train.loss == "bpr" or train.loss == "cross_entropy"
end

---Checks train.link, and fills in its defaults.
---@param train TrainOptions
function links.check(train)
  local function refuse_if(holds, option, message)
    if holds then errors.fail_at(options.site_of(option), message) end
  end
  refuse_if(train.loop, "loop", "train: links are predicted only by the built-in loop")
  local link = options.check("link", train.link or {}, RULES) ---@type LinkOptions
  link.time = link.time and tostring(link.time)
  refuse_if(link.val + link.test >= 1, "link", "link: val and test leave nothing to train on")
  refuse_if(link.whole_graph and train.sample, "link", "link: whole_graph cannot go with sample")
  local settings = train.cross_entropy
  refuse_if(settings and (settings.weights or link.negatives and settings.smoothing > 0), "loss",
    "train: a cross-entropy of links takes no weights, and smoothing only over all candidates")
  link.negatives = link.negatives or train.loss == "cross_entropy" and 0 or 1
  refuse_if(link.negatives == 0 and (train.sample or link.whole_graph == false), "loss", "train: a cross-entropy over "
    .. "all candidates needs the whole graph; on samples, draw some with link = { negatives = 64 }")
  train.link = link
end

---The core's name for a metric. Triples are never ranked among sampled negatives.
---@param link LinkOptions
---@param metric string without its "@K"
---@return string
function links.metric(link, metric)
  return link.triples and (metric == "hits" or metric == "mrr") and "filtered_" .. metric or metric
end

---@param link LinkOptions
---@param metric string
---@return boolean
function links.ranks_all(link, metric)
  local name = links.metric(link, metric:match "^[^@]+")
  return name == "recall" or name == "ndcg" or name:find "^filtered_" ~= nil
end

---@param link LinkOptions
---@return integer
local function predicted_set(link)
  if link.relation and not dataset.is_typed then
    errors.fail("%s has no node types, so all its edges are predicted", dataset.name)
  end
  if link.relation then return schema.relation("link", link.relation) end
  local own = {}
  for number, set in ipairs(dataset.edge_sets) do
    if not (set.name or ""):find("/rev_", 1, true) then own[#own + 1] = number - 1 end
  end
  if #own ~= 1 and not link.triples then
    errors.fail('name the relation to predict, as in link = { relation = "%s" }',
      dataset.edge_sets[(own[1] or 0) + 1].name)
  end
  return own[1] or 0
end

---How the dataset in use is to be split.
---@param train TrainOptions
---@param metric string
---@return table
function links.split(train, metric)
  local link, run = train.link --[[@as LinkOptions]], native.options
  return {
    set = predicted_set(link), val = link.val, test = link.test, time = link.time, seed = run.split_seed,
    has_triples = link.triples, keeps_senders = compares(train), only_predicts = run.is_predicting,
    is_ranked = run.is_predicting or links.ranks_all(link, metric),
  }
end

---Whether batches run on the whole graph, and their size. That is better than samples where each would be most of it.
---@param train TrainOptions
---@param count_hops fun(): integer which fails for a model that cannot run on samples
---@return boolean is_whole
---@return integer batch_size
function links.choose_batches(train, count_hops)
  local link, size = train.link --[[@as LinkOptions]], train.batch_size or DEFAULT_BATCH_SIZE
  local wanted, examples = link.whole_graph, dataset.link_examples
  if train.sample or wanted == false then return false, size end
  if link.negatives == 0 then return true, size end
  local large = math.min(-(-examples // FEW_BATCHES), LARGEST_BATCH // link.negatives)
  local can_sample, hops = pcall(count_hops)
  if wanted == true or not can_sample or hops > native.limits.layers then
    return true, train.batch_size or math.max(size, large)
  end
  local is_open = wanted == "auto" or not train.batch_size
  if is_open and hops > 0 and examples > MANY_BATCHES * size and native.link_reach(size, hops) > 0.5 then
    return true, math.max(size, large)
  end
  return false, size
end

return links
