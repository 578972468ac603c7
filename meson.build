project(
  'gnnrun',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_DEFAULT_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DGNNRUN_VERSION="@0@"'.format(meson.project_version()),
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
libm = cc.find_library('m')
lua = dependency('lua-5.4')
openmp = dependency('openmp')

subdir('src')

gnnrun = executable(
  'gnnrun',
  'src/cli/command_line.c',
  'src/cli/main.c',
  dependencies: [gnnrun_dep, cjson],
)

shipped_data = []
subdir('data')
subdir('tests')
