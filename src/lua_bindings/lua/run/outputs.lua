-- The files that a run writes. None replaces an input or another of them, and none is lost because another fails.
local checkpoint = require "train.checkpoint"
local native = require "native"
local progress = require "model.progress"
local saved = require "model.saved"
local trace = require "language.trace"

local options = native.options

local outputs = {}

---@param input string?
---@param except string? the kind of file that may replace it
local function protect(input, except)
  for _, kind in ipairs { "save", "output", "report", "log" } do
    if kind ~= except then native.protect_file(options[kind], input) end
  end
  if except ~= "checkpoint" then native.protect_file(checkpoint.path(), input) end
end

---Before the script runs, so that a wrong path costs no time.
function outputs.check()
  if options.output_layer and not options.output then native.fail("usage", "--output-layer needs --output FILE") end
  protect(options.script)
  protect(options.load, "save")
  protect(options.resume, "checkpoint")
  native.check_files {
    save = options.save, output = options.output, report = options.report, checkpoint = options.checkpoint,
    log = options.log, implied = checkpoint.path(),
  }
end

---@param from Origin?
---@return string[]
local function scripts_of(from)
  local paths = {}
  if not from or from.is_stored then return paths end
  for i, file in ipairs(from.files) do paths[i] = from.folder .. file.name end
  return paths
end

---Whether the model has what its output file asks for.
---@param compiled Compiled
function outputs.check_rows(compiled)
  if options.output_layer then require("report.inspect").check_output(compiled, options.output_layer) end
  if (options.output or ""):lower():find "xyz$" and (options.output_layer or not compiled.build.is_force_field) then
    native.fail("usage", options.output .. ": only a force field's energies and forces are written as .xyz")
  end
end

---Once the model has been traced, and before it is trained.
---@param compiled Compiled
function outputs.check_model(compiled)
  for _, path in ipairs(scripts_of(compiled.model.origin)) do protect(path) end
  outputs.check_rows(compiled)
  if checkpoint.path() then compiled.trainer:check_saving(saved.about(compiled, false)) end
end

---@param trained Trained
---@param path string
function outputs.save(trained, path)
  local compiled = trained.compiled
  for _, input in ipairs(scripts_of(compiled.model.origin)) do native.protect_file(path, input) end
  compiled.trainer:save(path, saved.about(compiled, trained.figures.loss ~= nil or trained.stop ~= nil))
  if path:find "%.pth?$" then
    progress.warn(path .. " holds safetensors; read it with safetensors.torch.load_file, not torch.load")
  end
end

---@param compiled Compiled
---@param path string
---@return integer rows
function outputs.write_rows(compiled, path)
  if not options.output_layer then return compiled.trainer:write_output(path) end
  local formula = require("report.inspect").output(compiled, options.output_layer)
  return native.confined(trace.handle_error, require("train.step").once, compiled, formula, function(planned)
    return planned.trainer:write_output(path)
  end)
end

---@type { option: string, holds: string, write: fun(trained: Trained, path: string) }[]
local FILES = {
  { option = "save", holds = "weights", write = outputs.save },
  {
    option = "log", holds = "log",
    write = function(trained) require("train.epoch_log").write(trained.epoch_log --[[@as EpochLog]]) end,
  },
  {
    option = "output", holds = "output",
    write = function(trained, path) outputs.write_rows(trained.compiled, path) end,
  },
  {
    option = "report", holds = "report",
    write = function(trained, path) native.write_text(path, require "report.page" (trained)) end,
  },
}

---A run that was stopped leaves only its weights and its log, since its other files would pass for a whole run's.
---@param trained Trained
---@return Failure? failure which tells of a stop too, and names what was kept
function outputs.write(trained)
  local first, causes, kept = nil, { trained.stop }, {}
  local function note(failure, cause)
    first = first or failure
    table.insert(causes, cause)
  end
  for _, file in ipairs(trained.stop and { FILES[1], FILES[2] } or FILES) do
    local path = options[file.option]
    local failure = path and native.attempt(file.write, trained, path)
    if failure then
      note(failure, failure.message:find(path, 1, true) and failure.message
        or ("%s was not written: %s"):format(path, failure.message))
    elseif path then
      local holds = trained.stop and file.option == "save" and "best weights so far" or file.holds
      table.insert(kept, ("%s has the %s"):format(path, holds))
    end
  end
  local late = trained.can_resume ~= nil and checkpoint.failure()
  if late then note(late, late.message) end
  if not causes[1] then return nil end
  if trained.can_resume then table.insert(kept, "to go on, add --resume " .. checkpoint.path()) end
  return {
    status = first and first.status or "stopped",
    message = table.concat(table.move(kept, 1, #kept, #causes + 1, causes), "; "),
  }
end

return outputs
