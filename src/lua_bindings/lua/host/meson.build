# A model that a C program loads.
lua_sources += files('hosted.lua')
