project(
  'gnnrun',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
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
  ),
  language: 'c',
)

includes = include_directories('include', 'src')
cjson = dependency('libcjson')
libarchive = dependency('libarchive')
libdl = dependency('dl')
libm = cc.find_library('m')
lua = dependency('lua-5.4')
openmp = dependency('openmp')
yaml = dependency('yaml-0.1')
zlib = dependency('zlib')

subdir('src')
subdir('src/kernels/cuda')

gnnrun = executable(
  'gnnrun',
  'src/cli/bar.c',
  'src/cli/collections.c',
  'src/cli/command_line.c',
  'src/cli/console.c',
  'src/cli/editor.c',
  'src/cli/info.c',
  'src/cli/interrupt.c',
  'src/cli/main.c',
  'src/cli/repl.c',
  'src/cli/results.c',
  'src/cli/sweep.c',
  'src/cli/sweep_table.c',
  'src/cli/usage.c',
  'src/cli/watch.c',
  'src/cli/watcher.c',
  dependencies: [gnnrun_dep, cjson, dependency('libedit'), libm],
  build_rpath: '$ORIGIN', # for the modules
)

# Loading libcurl takes longer than a small run does, so only a download loads it.
download_module = []
if not get_option('prefer_static')
  download_module = shared_module(
    'gnnrun-download',
    'src/cli/download.c',
    include_directories: includes,
    dependencies: [dependency('libcurl'), dependency('nettle')],
  )
endif

cuda_module = []
foreach suffix, objects : cuda_objects
  cuda_module += custom_target(
    input: objects,
    output: 'libgnnrun-cuda@0@.so'.format(suffix),
    command: [nvcc, nvcc_targets, '-shared', '@INPUT@', '-lcublas', '-o', '@OUTPUT@'],
    build_by_default: true,
  )
endforeach

shipped_data = []
subdir('data')
alias_target('for-cpu', gnnrun, download_module, shipped_data)
alias_target('for-cuda', gnnrun, download_module, shipped_data, cuda_module)
subdir('tests')
if nvcc.found()
  subdir('bench')
endif
