-- What the modules work on at present: a command's options, and a dataset. They hold native.options and
-- native.dataset, so the fields of those are replaced and not the tables.
local errors = require "util.errors"
local graph = require "language.graph"
local native = require "native"
local schema = require "language.schema"

local context = {}

---@class Source
---@field box DatasetBox
---@field facts DatasetFacts
---@field changed { key: string, source: Source }? the last that was derived from it
---@field reread { key: string, source: Source }? the same of those that were read again, or itself
---@field joined DatasetBox? with all ranks' edges, once a sample has needed them
---@field sampler { key: string, own: Sampler }? the last that was used on it

---@param target table
---@param fields table
local function replace(target, fields)
  for key in pairs(target) do target[key] = nil end
  for key, value in pairs(fields) do target[key] = value end
end

---@param box DatasetBox
---@return Source
function context.source(box)
  return { box = box, facts = native.dataset_facts(box) }
end

---@param source Source
function context.use(source)
  native.use_dataset(source.box)
  replace(native.dataset, source.facts)
  schema.index_names()
end

---@param options RunOptions
function context.begin(options)
  replace(native.options, options)
  graph.arrays_used = {}
  errors.forget()
end

return context
