# A Lua state's host, its memory and its limits.
small_sources += files('confine.c', 'heap.c', 'host.c', 'long_calls.c', 'patterns.c')
