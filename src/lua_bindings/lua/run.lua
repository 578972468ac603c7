-- A whole command: every run on every fold, then the figures and the files.
local compile = require "compile"
local native = require "native"
local progress = require "progress"
local run_own_loop = require "loop"
local train = require "train"

local options = native.options

---The mean of the outcomes that have the figure, and their standard deviation, as NumPy's std.
---@param outcomes Outcome[]
---@param key string
---@return number? mean
---@return number? deviation
local function summarize(outcomes, key)
  local values, sum, squares = {}, 0, 0
  for _, outcome in ipairs(outcomes) do
    if outcome[key] and outcome[key] == outcome[key] then values[#values + 1] = outcome[key] end
  end
  if #values == 0 then return nil end
  for _, value in ipairs(values) do sum = sum + value end
  for _, value in ipairs(values) do squares = squares + (value - sum / #values) ^ 2 end
  return sum / #values, math.sqrt(squares / #values)
end

---@param outcomes Outcome[]
---@param metric string
local function warn_of_undefined(outcomes, metric)
  for _, part in ipairs { { "val", "the loss chose the epoch" }, { "test", "the mean is over the others" } } do
    local count = 0
    for _, outcome in ipairs(outcomes) do
      local has_examples = outcome[part[1] .. "_mean"] == outcome[part[1] .. "_mean"]
      if has_examples and outcome[part[1]] ~= outcome[part[1]] then count = count + 1 end
    end
    if count > 0 then
      progress.warn(("%s %s is undefined in %d of %d runs, where that set has only one class; %s"):format(part[1],
        metric, count, #outcomes, part[2]))
    end
  end
end

---@param values number[]
---@return number
local function median(values)
  table.sort(values)
  return (values[#values // 2 + 1] + values[(#values + 1) // 2]) / 2
end

---@param compiled Compiled
local function explain(compiled)
  if options.explain then native.write("report", compiled.session:explain()) end
end

---@param compiled Compiled
---@param fold integer
---@return boolean has_validation
local function split(compiled, fold)
  local train_size, val_size, test_size = compiled.session:split(fold)
  if fold == 1 then progress.split(compiled.task, train_size, val_size, test_size) end
  if train_size == 0 and compiled.epochs > 0 then
    native.fail("data", native.dataset.name .. " has nothing to train on: no training example has a target")
  end
  if fold == 1 and val_size == 0 and compiled.model.train.patience and compiled.epochs > 0 then
    progress.warn "there is no validation set, so patience has no effect"
  end
  return val_size > 0
end

---Leaves the session with the weights of the run that validated best.
---@param compiled Compiled
---@return table<string, number|string|nil> figures
local function run_all(compiled)
  local session, outcomes, epoch_seconds, best = compiled.session, {}, {}, nil
  for fold = 1, math.max(1, options.folds) do
    local has_validation = split(compiled, fold)
    if fold == 1 then explain(compiled) end
    for run = 1, options.runs do
      session:reset(options.seed + run - 1)
      local outcome = compiled.model.train.loop and train.outcome(session, run_own_loop(compiled))
        or train.run(compiled, has_validation, epoch_seconds)
      outcomes[#outcomes + 1] = outcome
      progress.outcome(compiled.task, run, fold, outcome)
      if options.writes and train.is_better(compiled, outcome, best) then
        best = outcome
        session:remember "run"
      end
    end
  end
  session:recall "run"
  warn_of_undefined(outcomes, compiled.task.metric)
  local figures = { runs = #outcomes, loss = summarize(outcomes, "loss"), metric = compiled.task.metric }
  figures.epoch_ms = epoch_seconds[1] and 1000 * median(epoch_seconds)
  for name, suffix in pairs { metric = "", [compiled.task.classifies and "accuracy" or "mae"] = "_mean" } do
    figures["val_" .. name] = summarize(outcomes, "val" .. suffix)
    figures["test_" .. name], figures["test_" .. name .. "_std"] = summarize(outcomes, "test" .. suffix)
  end
  return figures
end

---Nothing can rank these runs, so the session is left with the weights of the first.
---@param compiled Compiled
---@return table<string, number|string|nil> figures
local function run_loops_unscored(compiled)
  if options.folds > 0 then
    native.fail("usage", "--folds needs a model that can be scored, but " .. compiled.why_unscored)
  end
  local outcomes = {}
  for run = 1, options.runs do
    compiled.session:reset(options.seed + run - 1)
    outcomes[run] = { loss = run_own_loop(compiled) }
    if run == 1 then compiled.session:remember "run" end
  end
  compiled.session:recall "run"
  return { runs = options.runs, loss = summarize(outcomes, "loss") }
end

---@param compiled Compiled
---@return table<string, number|string|nil> figures
local function run_unscored(compiled)
  compiled.session:split()
  explain(compiled)
  if compiled.model.train.loop then return run_loops_unscored(compiled) end
  compiled.session:reset(options.seed)
  if not options.writes then compiled.session:evaluate(false) end
  return { runs = 1 }
end

---@return table<string, number|string|nil> figures the fields of gnn_run_result
return function()
  local compiled = compile()
  progress.dataset(compiled)
  local figures = compiled.task and run_all(compiled) or run_unscored(compiled)
  figures.parameters = compiled.parameters
  if options.writes then compiled.session:write_files() end
  if (options.save or ""):find "%.pth?$" then
    progress.warn(options.save .. " holds safetensors; read it with safetensors.torch.load_file, not torch.load")
  end
  if options.profile then native.write("report", compiled.session:profile()) end
  return figures
end
