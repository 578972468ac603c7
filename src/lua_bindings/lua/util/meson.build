# Errors, options and handles.
lua_sources += files('errors.lua', 'handle.lua', 'options.lua', 'show.lua')
