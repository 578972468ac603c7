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

---@param given RunOptions
---@param source Source
---@param top integer 0 for the default
---@param pair_file string?
---@return integer rows
---@return integer new_ids
return function(given, source, top, pair_file)
  given.is_predicting, given.epochs = true, 0
  context.begin(given)
  context.use(source)
  saved.open()
  outputs.check()
  local from, values = origin.of_saved_model(), arguments.parse(options.saved.arguments)
  options.script = from.folder .. from.files[1].name
  arguments.set(values, values)
  local described = script.run(from, options.saved.classes, "the saved model does not tell it").described
  local for_links = top > 0 and "--top" or pair_file and "--pairs"
  if for_links and not (described.train.link and options.output:find "%.csv$" and not options.output_layer) then
    native.fail("usage", for_links .. (described.train.link and " writes a .csv of links"
      or " is for a model that predicts links"))
  end
  local compiled = compile(described, data.use(source, described))
  outputs.check_rows(compiled)
  progress.dataset(compiled)
  compiled.trainer:split(compiled.build.reads_targets and splits.at(compiled.task, 1) or nil)
  compiled.trainer:reset(options.saved.seed)
  if options.output_layer then return outputs.write_rows(compiled, options.output), compiled.new_ids end
  return compiled.trainer:write_predictions(options.output, top, pair_file), compiled.new_ids
end
