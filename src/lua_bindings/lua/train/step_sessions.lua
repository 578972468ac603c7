-- The sessions of a loop's steps. One that the script can no longer reach is freed, since a script may compile a step
-- in every epoch.
local native = require "native"

---@class StepSessions
---@field lender Session
---@field made integer
---@field held table<integer, Session>
---@field next_sweep integer when so many have been made
local step_sessions = {}
local meta = { __index = step_sessions }

---@param lender Session
---@return StepSessions
function step_sessions.new(lender)
  local held = setmetatable({}, { __mode = not native.options.profile and "v" or nil }) -- a profile shows them all
  return setmetatable({ lender = lender, made = 0, held = held, next_sweep = 2 }, meta)
end

---@return Session
function step_sessions:add()
  if self.made >= self.next_sweep then
    collectgarbage() -- Lua does not count what a session holds
    self.next_sweep = self.made + 2
    for _ in pairs(self.held) do self.next_sweep = self.next_sweep + 1 end
  end
  local session = native.session(self.lender, self.made)
  self.made = self.made + 1
  self.held[self.made] = session
  return session
end

function step_sessions:write_profiles()
  for _, session in ipairs(self.held) do native.write("report", session:profile()) end
end

function step_sessions:close()
  for _, session in pairs(self.held) do session:close() end
end

meta.__close = step_sessions.close

return step_sessions
