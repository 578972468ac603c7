-- Runs a saved model's own script on new data, and writes its predictions.
local arguments = require "language.arguments"
local compile = require "train.compile"
local context = require "model.context"
local data = require "model.data"
local native = require "native"
local origin = require "model.origin"
local outputs = require "run.outputs"
local progress = require "model.progress"
local saved = require "model.saved"
local script = require "model.script"
local splits = require "model.splits"

local options = native.options

local DEFAULT_TOP = 10

---@param given RunOptions
---@param source Source
---@param top integer 0 for the default
---@return integer rows
---@return integer new_ids
return function(given, source, top)
  given.is_predicting, given.epochs = true, 0
  context.begin(given)
  context.use(source)
  saved.open()
  outputs.check()
  local from, values = origin.of_saved_model(), arguments.parse(options.saved.arguments)
  options.script = from.folder .. from.files[1].name
  arguments.set(values, values)
  local described = script.run(from, options.saved.classes, "the saved model does not tell it").described
  if top > 0 and not (described.train.link and options.output:find "%.csv$") then
    native.fail("usage", described.train.link and "--top writes a .csv" or "--top is for a model that predicts links")
  end
  local compiled = compile(described, data.use(source, described))
  if options.output_layer then require("report.inspect").check_output(compiled, options.output_layer) end
  progress.dataset(compiled)
  compiled.trainer:split(compiled.build.reads_targets and splits.at(compiled.task, 1) or nil)
  compiled.trainer:reset(options.saved.seed)
  if options.output_layer then return outputs.write_rows(compiled, options.output), compiled.new_ids end
  return compiled.trainer:write_predictions(options.output, top > 0 and top or DEFAULT_TOP), compiled.new_ids
end
