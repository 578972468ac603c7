std = "lua54"
read_globals = { "gnn" }
max_line_length = 120
files["src/lua_bindings/lua/types"] = { unused_args = false }
files["share/types"] = { unused_args = false, globals = { "gnn" } }
