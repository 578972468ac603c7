# The prompt, and training from Lua.
lua_sources += files('fit.lua', 'help.lua', 'interactive.lua', 'prompt.lua')
