# The page of --report.
lua_sources += files('charts.lua', 'html.lua', 'inspect.lua', 'page.lua')
