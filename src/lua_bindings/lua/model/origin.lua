-- Where a script and the files that it requires come from: the disk, or a saved model. Each is read once, so what is
-- saved is what ran.
local errors = require "util.errors"
local native = require "native"

---@class ScriptFile
---@field name string from the script's folder
---@field text string

---@class Origin
---@field folder string empty, or with a slash at its end
---@field files ScriptFile[] the script first
---@field is_stored boolean? so that it has no other files
---@field seed integer for math.random

local origin = {}

---@param from Origin
---@param name string
---@return string
function origin.text_of(from, name)
  for _, file in ipairs(from.files) do
    if file.name == name then return file.text end
  end
  if from.is_stored then errors.fail("the saved model holds no file %s, and its script can reach no others", name) end
  native.note_file(from.folder .. name)
  local text = native.read_script(from.folder .. name)
  table.insert(from.files, { name = name, text = text })
  return text
end

---@param path string
---@param text string? in place of the file's
---@return Origin
function origin.of_script(path, text)
  local options, folder = native.options, path:match "^.*/" or ""
  local name, saved = path:sub(#folder + 1), options.saved
  local seed = options.seed == 0 and saved and saved.seed or options.seed
  local from = { folder = folder, files = { text and { name = name, text = text } }, seed = seed }
  origin.text_of(from, name)
  return from
end

---Of the model that options.load names.
---@return Origin
function origin.of_saved_model()
  local path, saved = native.options.load, native.options.saved
  if not saved then
    native.fail("data", path .. " holds weights alone, without a script or a schema; name its script, as in "
      .. "'gnnrun MODEL.lua --load FILE --epochs 0', where --save writes a whole model")
  end
  ---@cast saved Saved
  local files = native.stored_files()
  if not files[1] then
    native.fail("data", path .. " holds no script, since its model was built or changed outside one; "
      .. "name a script for it, as in 'gnnrun MODEL.lua --load FILE --epochs 0'")
  end
  return { folder = path .. "/", files = files, is_stored = true, seed = saved.seed }
end

---@return Origin
function origin.of_prompt()
  return { folder = "", files = {}, seed = 0 }
end

return origin
