# The 16-lane template without AVX-512 instructions, so that any machine tests its logic.
wide_tier = static_library(
  'kernels_wide',
  tier_sources,
  pair_source,
  c_args: tier_args + ['-DLANES=16', '-DTIER=wide', '-DINSTRUCTIONS=wide'],
  include_directories: includes,
  dependencies: openmp,
  override_options: ['optimization=1', 'debug=false'],
  build_by_default: false,
)

support = static_library(
  'support',
  'c/kernel_cases.c',
  'c/support.c',
  link_with: wide_tier,
  dependencies: gnnrun_dep,
  build_by_default: false,
)

# Tests run side by side, and threads that spin would hold each other up.
environment = {'OMP_WAIT_POLICY': 'passive', 'PYTHONDONTWRITEBYTECODE': '1'}

programs = {}
foreach name : ['api', 'communities', 'device_kernels', 'division', 'gradients', 'kernels', 'memory', 'passes']
  program = executable(
    name + '_test',
    'c' / name + '_test.c',
    link_with: support,
    dependencies: gnnrun_dep,
    build_by_default: false,
  )
  programs += {name: program}
  if name != 'device_kernels'
    test(name, program, protocol: 'tap', env: environment, workdir: meson.project_source_root(), timeout: 600)
  endif
endforeach

# Debian's own Python is the one that has its NumPy.
python = find_program('/usr/bin/python3', 'python3')

# These run again on the emulator.
on_every_device = ['dtypes', 'loops', 'messages', 'reducers', 'report', 'resume', 'typed']

foreach name : on_every_device + ['changes', 'checkpoints', 'command_line', 'datasets', 'dgl', 'errors', 'fetch', 'formats', 'language', 'layering', 'manuals', 'metrics', 'plan', 'repl', 'semantics', 'sweep', 'tables', 'tiles', 'training', 'watch', 'weights']
  script = files('cli' / name + '_test.py')
  test(name, python, args: [script, gnnrun], protocol: 'tap', env: environment, depends: [shipped_data, download_module], timeout: 600)
endforeach

parity = files('parity/check.py')
foreach name, options : {
  'parity': [],
  'parity-baseline': ['--kernels', 'baseline'],
  'parity-f64': ['--dtype', 'f64'],
  'parity-reference': ['--kernels', 'reference', '--skip-passes', 'all'],
}
  test(name, python, args: [parity, gnnrun, '--', options], protocol: 'tap', env: environment, timeout: 600)
endforeach

# The CUDA module, without a GPU.
subdir('emulator')
alias_target('for-emulator', gnnrun, shipped_data, emulated_module)
on_emulator = {
  'protocol': 'tap',
  'env': environment + {'LD_LIBRARY_PATH': emulated_folder},
  'depends': shipped_data + emulated_module,
  'timeout': 900,
}
test('cuda-kernels', programs['device_kernels'], priority: 1, kwargs: on_emulator)
foreach dtype : ['f64', 'bf16']
  test('cuda-kernels-' + dtype, programs['device_kernels'], args: '--' + dtype, kwargs: on_emulator)
endforeach
test('cuda-passes', programs['passes'], args: ['150', 'cuda'], kwargs: on_emulator)
test('docs', python, args: [files('cli/docs_test.py'), gnnrun], kwargs: on_emulator)
test('cuda', python, args: [files('cli/cuda_test.py'), gnnrun], kwargs: on_emulator)
foreach name : on_every_device
  test(
    'cuda-' + name,
    python,
    args: [files('cli' / name + '_test.py'), gnnrun],
    kwargs: on_emulator + {'env': on_emulator['env'] + {'GNNRUN_TEST_DEVICE': 'cuda'}},
  )
endforeach
test('cuda-parity-f64', python, args: [parity, gnnrun, '--', '--device', 'cuda', '--dtype', 'f64'], kwargs: on_emulator)
foreach tiling : ['on', 'off']
  options = ['--device', 'cuda', '--plan', 'tiling=' + tiling]
  test('cuda-parity-tiling-' + tiling, python, args: [parity, gnnrun, '--', options], kwargs: on_emulator)
endforeach

# What nvcc makes of it, and whether the emulator can tell a wrong kernel from a right one.
if get_option('b_sanitize') == 'none'
  assembly = []
  foreach name : nvcc.found() ? ['aggregate', 'columns', 'dot', 'map', 'rows', 'softmax', 'tiles', 'update'] : []
    assembly += custom_target(
      input: '../src/kernels/cuda' / name + '.cu',
      output: name + '.ptx',
      depfile: name + '.d',
      command: [nvcc, nvcc_flags, '-arch=compute_80', '-MD', '-MF', '@DEPFILE@', '-ptx', '@INPUT@', '-o', '@OUTPUT@'],
    )
  endforeach
  test(
    'cuda-build',
    python,
    args: [files('cli/cuda_build_test.py'), gnnrun],
    depends: [shipped_data, cuda_module, assembly, faulty_modules, emulated_recorder, programs['device_kernels']],
    protocol: 'tap',
    env: environment,
    timeout: 600,
  )
endif
