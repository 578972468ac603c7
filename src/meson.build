# As a subproject it gets its host's build type, and Meson's default would leave it unoptimized.
optimized = meson.is_subproject() and get_option('optimization') == '0' ? ['optimization=2'] : []
internal = {'include_directories': includes, 'gnu_symbol_visibility': 'hidden', 'pic': true}

# Each folder adds its files to these. The small ones work on models and lists of files, and not on
# rows, so they are optimized for size.
fast_sources = []
small_sources = []
lua_sources = []

# Each folder uses only those before it, here and in the folders below. A test holds them to that.
subdir('kernels')
subdir('runtime')
subdir('lua_bindings')
subdir('api')
subdir('cli')

native_lua = dependency(lua_names, version: lua_versions, native: true)
embed = executable('embed', '../tools/embed.c', dependencies: native_lua, native: true)
help_pages = files('../docs/interactive.md', '../docs/language.md', '../docs/layers.md', '../docs/loops.md', '../docs/sampling.md')
embedded_files = custom_target(
  input: help_pages + lua_sources,
  output: 'embedded_files.c',
  command: [embed, '@OUTPUT@', '@INPUT@'],
)

core_dependencies = [cjson, iconv, libarchive, libdl, libm, openmp, dependency('threads'), yaml, zlib]
lua_headers = lua.partial_dependency(compile_args: true)

small_core = static_library(
  'small_core',
  small_sources,
  dependencies: [core_dependencies, lua_headers],
  override_options: ['optimization=s'],
  kwargs: internal,
)

# With all its symbols, for the program and the tests.
core = static_library(
  'core',
  fast_sources,
  embedded_files,
  link_whole: [small_core, tier_libraries],
  c_args: '-DGNNRUN_DATA_PLACES="@0@"'.format('","'.join(data_places)),
  dependencies: [core_dependencies, lua_headers],
  override_options: optimized,
  kwargs: internal,
)
core_dep = declare_dependency(link_with: core, include_directories: includes, dependencies: [core_dependencies, lua])
