# The libraries are made from one object, in which only gnn_ symbols are global. Where the system
# has a static Lua, it is sealed in too, so that a host's own Lua, of any version, never meets ours.
lua_name = lua.get_variable(pkgconfig: 'lib_name', default_value: 'lua')
lua_archive = lua.get_variable(pkgconfig: 'libdir') / 'lib@0@.a'.format(lua_name)
library_dependencies = core_dependencies
objcopy = find_program('objcopy')
parts = [core]
if import('fs').is_file(lua_archive)
  renamings = []
  foreach name : ['stdin', 'stdout', 'stderr']
    renamings += '--redefine-sym=@0@=no_@0@'.format(name)
  endforeach
  parts += static_library('no_streams', '../src/lua_bindings/no_streams.c')
  parts += custom_target(input: lua_archive, output: 'lua.a', command: [objcopy, renamings, '@INPUT@', '@OUTPUT@'])
else
  library_dependencies += lua
endif
joined = custom_target(
  input: parts,
  output: 'joined.o',
  # All of the first, and what it needs of the rest.
  command: [
    [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@'],
    ['-Wl,--whole-archive', '@INPUT0@', '-Wl,--no-whole-archive'],
    ['-Wl,--start-group', '@INPUT@', '-Wl,--end-group'],
  ],
)
sealed = custom_target(
  input: joined,
  output: 'sealed.o',
  command: [objcopy, '--wildcard', '--keep-global-symbol=gnn_*', '@INPUT@', '@OUTPUT@'],
)
# The first is for OpenMP's threads.
shared_link_args = cc.get_supported_link_arguments('-Wl,-z,nodelete', '-Wl,-z,pack-relative-relocs')

# Not by Meson's module, whose file would need the headers of every library that ours uses.
include_folder = get_option('prefix') / get_option('includedir')
ways = run_command(way_from, folders['lib'], include_folder, folders['share'] / 'models', check: true).stdout().split('\n')
configure_file(
  input: 'gnnrun.pc.in',
  output: 'gnnrun.pc',
  configuration: {
    'INCLUDE': ways[0],
    'MODELS': ways[1],
    'VERSION': meson.project_version(),
    'LUA': parts.length() > 1 ? '' : '-l' + lua_name,
  },
  install_dir: get_option('libdir') / 'pkgconfig',
  install_tag: 'devel',
)
install_headers('../include/gnnrun.h')
install_subdir('../models', install_dir: folders['share'], exclude_files: '.luarc.json', install_tag: 'runtime')
install_subdir('../share/types', install_dir: folders['share'], install_tag: 'devel')
doc_folder = get_option('datadir') / 'doc/gnnrun'
install_subdir('../docs', install_dir: doc_folder, strip_directory: true, install_tag: 'doc')
install_data('../LICENSE', '../CHANGELOG.md', install_dir: doc_folder, install_tag: 'doc')
if not meson.is_subproject()
  install_man('../share/gnnrun.1')
  completions = get_option('datadir') / 'bash-completion/completions'
  install_data('../share/gnnrun.bash', rename: 'gnnrun', install_dir: completions, install_tag: 'runtime')
endif
