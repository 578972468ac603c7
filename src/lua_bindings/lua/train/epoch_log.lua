-- The CSV file of --log, which has a row for each epoch.
local native = require "native"

local options = native.options

local epoch_log = {}

local SECONDS_BETWEEN = 2

---@class EpochLog
---@field header string
---@field rows string[]
---@field places table<string, boolean> the run, fold and epoch of each
---@field written_at number

---A resumed run keeps the rows that the file has of the epochs before its checkpoint.
---@param metric string
---@param is_done fun(run: integer, fold: integer, epoch: integer): boolean
---@return EpochLog
function epoch_log.open(metric, is_done)
  local header = ("run,fold,epoch,loss,lr,val_loss,val_%s,seconds\n"):format(metric)
  local log = { header = header, rows = {}, places = {}, written_at = native.clock() }
  local earlier = options.resume and native.read_text(options.log) or ""
  for row in (earlier:sub(1, #header) == header and earlier or ""):gmatch "[^\n]*\n" do
    local place, run, fold, epoch = row:match "^((%d+),(%d+),(%d+)),"
    if place and is_done(tonumber(run) --[[@as integer]], tonumber(fold) --[[@as integer]],
      tonumber(epoch) --[[@as integer]]) then
      log.rows[#log.rows + 1], log.places[place] = row, true
    end
  end
  return log
end

---@param log EpochLog
function epoch_log.write(log)
  native.write_text(options.log, log.header .. table.concat(log.rows))
end

---The file is kept up to date for those who watch it. A failure to write it is told at the end.
---@param log EpochLog
---@param place string "run,fold,epoch"
---@param ... number? the other columns
function epoch_log.add(log, place, ...)
  if log.places[place] then return end
  local cells = { place }
  for i = 1, select("#", ...) do
    local number = select(i, ...)
    cells[i + 1] = number and number == number and ("%.9g"):format(number) or ""
  end
  table.insert(log.rows, table.concat(cells, ",") .. "\n")
  if native.clock() < log.written_at + SECONDS_BETWEEN then return end
  native.attempt(epoch_log.write, log)
  log.written_at = native.clock()
end

return epoch_log
