# The real .cu files, compiled for the CPU against the headers in include/. Never installed.
add_languages('cpp', native: false)

emulated = {
  'include_directories': [include_directories('include'), includes],
  'cpp_args': [version_define, '-Wno-unknown-pragmas', '-Wshadow', '-fno-strict-aliasing'],
  'override_options': ['cpp_std=c++20'],
  'gnu_symbol_visibility': 'hidden',
  'build_by_default': false,
}
# It touches none of the kernels' arrays, and a sanitizer would spend most of its time there.
unchecked = {'cpp_args': emulated['cpp_args'] + ['-O2', '-fno-sanitize=all']}
fibers = static_library('fibers', 'threads.cpp', kwargs: emulated + unchecked)
emulator = static_library('emulator', 'blas.cpp', 'cards.cpp', 'graphs.cpp', 'memory.cpp', 'streams.cpp', link_whole: fibers, kwargs: emulated)

emulated_kernels = {}
emulated_module = []
foreach suffix, variant : cuda_variants
  parts = [emulator]
  foreach name : variant['names']
    source = configure_file(
      input: 'source.cpp.in',
      output: name + suffix + '.cpp',
      configuration: {'FILE': 'kernels/cuda/@0@.cu'.format(name)},
    )
    flags = {'cpp_args': emulated['cpp_args'] + variant['flags']}
    part = static_library('emulated_' + name + suffix, source, kwargs: emulated + flags)
    emulated_kernels += suffix == '' ? {name: part} : {}
    parts += part
  endforeach
  emulated_module += shared_library('gnnrun-cuda' + suffix, link_whole: parts, kwargs: emulated)
endforeach
emulated_folder = meson.current_build_dir()

emulated_recorder = executable(
  'record_mma',
  configure_file(input: 'source.cpp.in', output: 'record_mma.cpp', configuration: {'FILE': 'record_mma.cu'}),
  link_with: emulator,
  kwargs: emulated,
)

# Modules with one fault each, which the kernel cases must notice.
faults = {
  'transpose_barrier': ['columns', '/the square is whole/d'],
  'sum_barrier': ['columns', '/the upper half has written/d'],
  'sum_fragments': ['tiles', 's/even.at.i + 1., odd.at.i.,/odd.at[i], even.at[i + 1],/'],
  'dot_fragments': ['tiles', 's/own.at.i., own.at.i + 1./own.at[i + 1], own.at[i]/'],
}
faulty_modules = []
foreach fault, change : get_option('b_sanitize') == 'none' ? faults : {}
  source = custom_target(
    input: '../../src/kernels/cuda' / change[0] + '.cu',
    output: fault + '.cpp',
    command: ['sed', change[1], '@INPUT@'],
    capture: true,
  )
  parts = [emulator]
  foreach name, part : emulated_kernels
    parts += name == change[0] ? [] : part
  endforeach
  quick = {'override_options': ['cpp_std=c++20', 'optimization=0', 'debug=false']}
  faulty_modules += shared_module(fault, source, link_whole: parts, kwargs: emulated + quick)
endforeach
