project(
  'gnnrun',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
least_version = {'gcc': '12', 'clang': '14'}.get(cc.get_id(), '0')
if cc.version().version_compare('<' + least_version)
  error(
    '@0@ @1@ is too old for the vector code of the kernels.'.format(cc.get_id(), cc.version()),
    'gnnrun needs GCC 12 or Clang 14, or later. Name one, as in CC=gcc-12 CXX=g++-12.',
  )
endif
version_define = '-DGNNRUN_VERSION="@0@"'.format(meson.project_version())
add_project_arguments(
  '-D_DEFAULT_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  version_define,
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wvla',
    # Messages and labels are cut to their buffers on purpose.
    '-Wno-format-truncation',
    # Clang leaves some `omp simd` loops as they are, as under a sanitizer, and that is no fault.
    '-Wno-pass-failed',
  ),
  language: 'c',
)

includes = include_directories('include', 'src')
cjson = dependency('libcjson')
iconv = dependency('iconv') # a library of its own in some environments, such as conda's
libarchive = dependency('libarchive')
if get_option('prefer_static')
  # Its zip writer shares a file with a table of all formats, of which xar would bring libxml2 and ICU.
  libarchive = declare_dependency(dependencies: libarchive, link_args: '-Wl,--defsym=archive_write_set_format_xar=0,--gc-sections')
endif
libdl = dependency('dl')
libm = cc.find_library('m')
lua_names = ['lua-5.4', 'lua5.4', 'lua54', 'lua'] # each system has its own
lua_versions = ['>=5.4', '<5.5']
lua = dependency(lua_names, version: lua_versions)
openmp = dependency('openmp')
yaml = dependency('yaml-0.1')
zlib = dependency('zlib')

# Installed files find each other by relative paths, so that any prefix works, and can be moved.
folders = {
  'bin': get_option('prefix') / get_option('bindir'),
  'lib': get_option('prefix') / get_option('libdir'),
  'lua': get_option('prefix') / 'lib/lua/5.4',
  'share': get_option('prefix') / get_option('datadir') / 'gnnrun',
}
way_from = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']
lib_from = {}
data_places = []
foreach start : ['bin', 'lib', 'lua']
  ways = run_command(way_from, folders[start], folders['lib'], folders['share'] / 'data', check: true).stdout().split('\n')
  lib_from += {start: '$ORIGIN' / ways[0]}
  data_places += ways[1]
endforeach
data_places += folders['share'] / 'data'

subdir('src')

cuda_module = []
foreach suffix, objects : cuda_objects
  cuda_module += custom_target(
    input: objects,
    output: 'libgnnrun-cuda@0@.so'.format(suffix),
    command: [nvcc, nvcc_targets, '-shared', '@INPUT@', '-lcublas', nvcc_run_path, '-o', '@OUTPUT@'],
    build_by_default: true,
    install: true,
    install_dir: folders['lib'],
    install_tag: 'cuda',
  )
endforeach

mpi = dependency('ompi-c', required: get_option('mpi'))
metis = cc.find_library('metis', required: get_option('mpi'))
has_metis = metis.found() and cc.check_header('metis.h', required: get_option('mpi'))
has_mpi = mpi.found() and has_metis
mpi_module = []
if has_mpi
  mpi_module = shared_module(
    'gnnrun-mpi',
    mpi_sources,
    include_directories: includes,
    dependencies: [mpi.as_system(), metis],
    install: true,
  )
endif

shipped_data = []
subdir('data')
subdir('packaging')

# Here, so that in the build's folder they stand beside the modules and the data.
public = {'dependencies': library_dependencies, 'install': true}
shared = shared_library(
  'gnnrun',
  sealed,
  version: meson.project_version(),
  soversion: 0,
  link_args: shared_link_args,
  build_rpath: '$ORIGIN',
  install_rpath: '$ORIGIN',
  kwargs: public,
)
static = static_library('gnnrun', sealed, kwargs: public)
gnnrun_dep = declare_dependency(
  link_with: get_option('default_library') == 'static' ? static : shared,
  include_directories: 'include',
)
meson.override_dependency('gnnrun', gnnrun_dep)

lua_module = shared_module(
  'gnn',
  lua_module_sources,
  name_prefix: '',
  link_with: core,
  include_directories: includes,
  # Its Lua is the interpreter's. OpenMP's threads outlive a state, so it must stay loaded.
  dependencies: [core_dependencies, lua_headers],
  link_args: ['-Wl,-z,nodelete', '-Wl,--exclude-libs,ALL'],
  gnu_symbol_visibility: 'hidden',
  build_rpath: '$ORIGIN',
  build_by_default: not meson.is_subproject(),
  install_rpath: lib_from['lua'],
  install_dir: folders['lua'],
  install_tag: 'runtime',
  install: not meson.is_subproject(),
)
# A project that embeds gnnrun needs only the libraries.
if meson.is_subproject()
  subdir_done()
endif

gnnrun = executable(
  'gnnrun',
  cli_sources,
  dependencies: [core_dep, dependency('libedit', static: false)],
  build_rpath: '$ORIGIN', # for the modules
  install_rpath: lib_from['bin'],
  install: true,
)

list_options = executable('list_options', 'tools/list_options.c', 'src/cli/options.c', include_directories: includes, build_by_default: false)

# Loading libcurl takes longer than a small run does, so only a download loads it.
download_module = []
if not get_option('prefer_static')
  download_module = shared_module(
    'gnnrun-download',
    download_sources,
    include_directories: includes,
    dependencies: [dependency('libcurl'), dependency('nettle')],
    install: true,
  )
endif

for_cpu = [gnnrun, download_module, shipped_data]
alias_target('for-cpu', for_cpu)
alias_target('for-devices', for_cpu, cuda_module)
alias_target('for-library', shared)

if get_option('python')
  subdir('python')
  subdir_done()
endif

# A module that is asked for by name is made, or the build fails with the reason.
mpi_lack = ' and '.join((mpi.found() ? [] : ['Open MPI']) + (has_metis ? [] : ['METIS']))
foreach name, module : {'cuda': [nvcc.found(), cuda_module, cuda_lack], 'mpi': [has_mpi, mpi_module, mpi_lack]}
  if module[0]
    alias_target('for-' + name, for_cpu, module[1])
    continue
  endif
  reason = 'The @0@ module needs @1@; see docs/building.md.'.format(name.to_upper(), module[2])
  if get_option(name).disabled()
    reason = 'The @0@ module is switched off by -D@1@=disabled.'.format(name.to_upper(), name)
  endif
  run_target('for-' + name, command: ['sh', '-c', 'echo "$0" >&2; exit 1', reason])
endforeach
subdir('tests')
subdir('bench')
subdir('examples')
