# A whole run, from training to its files.
lua_sources += files('outputs.lua', 'predict.lua', 'training.lua')
