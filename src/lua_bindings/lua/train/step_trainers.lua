-- The trainers of a loop's steps. One that the script can no longer reach is freed, since a script may compile a step
-- in every epoch.
local native = require "native"

---@class StepTrainers
---@field model Trainer
---@field made integer
---@field held table<integer, Trainer>
---@field next_sweep integer when so many have been made
local step_trainers = {}
local meta = { __index = step_trainers }

---@param model Trainer
---@return StepTrainers
function step_trainers.new(model)
  local held = setmetatable({}, { __mode = not native.options.profile and "v" or nil }) -- a profile shows them all
  return setmetatable({ model = model, made = 0, held = held, next_sweep = 2 }, meta)
end

---@return Trainer
function step_trainers:add()
  if self.made >= self.next_sweep then
    collectgarbage() -- Lua does not count what a trainer holds
    self.next_sweep = self.made + 2
    for _ in pairs(self.held) do self.next_sweep = self.next_sweep + 1 end
  end
  local trainer = native.trainer(self.model, self.made)
  self.made = self.made + 1
  self.held[self.made] = trainer
  return trainer
end

function step_trainers:write_profiles()
  for _, trainer in ipairs(self.held) do native.write("report", trainer:profile()) end
end

function step_trainers:close()
  for _, trainer in pairs(self.held) do trainer:close() end
end

meta.__close = step_trainers.close

return step_trainers
