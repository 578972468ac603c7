# The template at 16 lanes without AVX-512, and in float64 at 2, so that any machine tests their logic.
# ThreadSanitizer's one test does not use them.
is_for_threads = get_option('b_sanitize') == 'thread'
portable_tiers = []
foreach name, args : is_for_threads ? {} : {'wide': ['-DLANES=16', '-DINSTRUCTIONS=wide'], 'narrow_f64': baseline_f64}
  portable_tiers += static_library(
    'kernels_' + name,
    tier_sources,
    name == 'wide' ? pair_source : [],
    c_args: tier_args + args + ['-DTIER=' + name, '-DWITHOUT_INSTANCES'],
    include_directories: includes,
    dependencies: openmp,
    override_options: ['optimization=s', 'debug=false'],
    build_by_default: false,
  )
endforeach

support = static_library(
  'support',
  'support/hosts.c',
  'support/kernel_cases.c',
  'support/random_programs.c',
  'support/support.c',
  'support/sweeps.c',
  c_args: is_for_threads ? '-DWITHOUT_PORTABLE_TIERS' : [],
  link_with: portable_tiers,
  dependencies: core_dep,
  build_by_default: false,
)

# Tests run side by side, and threads that spin would hold each other up.
environment = {'OMP_WAIT_POLICY': 'passive', 'PYTHONDONTWRITEBYTECODE': '1'}
environment += {'GNNRUN_VERIFY_PLANS': '1', 'PYTHONPATH': meson.current_source_dir() / 'support'}

# The suite `sweeps` has the tests that do more in a higher tier, and `slow` those that the quick
# tier leaves out. CONTRIBUTING.md describes the tiers.
suites = {}
foreach name : ['kernels', 'limits', 'passes', 'rank_faults', 'ranks', 'training', 'watch']
  suites += {name: 'sweeps'}
endforeach

# The tests' folders are named as the source's are.
c_tests = {}
foreach folder, names : {
  'api': ['api', 'guest'],
  'kernels': ['device_kernels', 'kernels'],
  'runtime/ir': ['gradients'],
  'runtime/order': ['communities', 'division'],
  'runtime/planner': ['passes'],
  'runtime/serve': ['device_arrays', 'threads'],
}
  foreach name : names
    c_tests += {name: files(folder / name + '_test.c')}
  endforeach
endforeach
scripts = {}
foreach folder, names : {
  'cli': ['command_line', 'fetch', 'manuals', 'sweep', 'watch'],
  'kernels': ['cuda_build', 'cuda_module', 'cuda_steps', 'cuda', 'dtypes'],
  'lua_bindings': ['dgl', 'errors', 'language', 'loops', 'messages', 'primitives', 'reducers', 'repl', 'report', 'semantics', 'typed'],
  'project': ['dev', 'docs', 'first_model', 'install', 'layering'],
  'runtime/base': ['faults', 'limits'],
  'runtime/columns': ['features', 'labels', 'scaling', 'schemas'],
  'runtime/data': ['changes', 'edge_targets', 'neighbours'],
  'runtime/exec': ['rank_faults', 'ranks'],
  'runtime/io': ['checkpoints', 'datasets', 'formats', 'partition', 'roles', 'tables', 'weights', 'xyz'],
  'runtime/order': ['tiles'],
  'runtime/planner': ['plan', 'relations', 'sweeps'],
  'runtime/sample': ['sampled', 'sampler'],
  'runtime/serve': ['borrowed', 'contexts', 'models', 'saved_contexts', 'simulations'],
  'runtime/split': ['held_out', 'link_files', 'links'],
  'runtime/train': ['forces', 'kept_files', 'losses', 'metrics', 'outputs', 'predict', 'ranking', 'resume', 'sparse_updates', 'training'],
}
  foreach name : names
    scripts += {name: files(folder / name + '_test.py')}
  endforeach
endforeach

programs = {}
foreach name, source : c_tests
  program = executable(
    name + '_test',
    source,
    include_directories: 'support',
    link_with: support,
    dependencies: [core_dep, dependency('threads')],
    build_by_default: false,
  )
  programs += {name: program}
  if not name.startswith('device_')
    test(
      name,
      program,
      protocol: 'tap',
      env: environment,
      workdir: meson.project_source_root(),
      timeout: 600,
      suite: suites.get(name, []),
    )
  endif
endforeach

# The first Python that has NumPy. Debian's own has the packaged one, and starts faster than a shim.
python = find_program('python3')
foreach path : ['/usr/bin/python3', 'python3']
  candidate = find_program(path, required: false)
  if candidate.found() and run_command(candidate, '-c', 'import numpy', check: false).returncode() == 0
    python = candidate
    break
  endif
endforeach

# These run again on the emulator.
on_every_device = ['dtypes', 'edge_targets', 'forces', 'links', 'loops', 'losses', 'messages', 'predict', 'primitives', 'ranking', 'reducers', 'relations', 'report', 'resume', 'sampled', 'scaling', 'schemas', 'sparse_updates', 'sweeps', 'typed']

# These need more than the command, and are declared further down.
special = ['borrowed', 'contexts', 'cuda', 'cuda_build', 'cuda_module', 'cuda_steps', 'dev', 'docs', 'faults', 'install', 'models', 'partition']
special += ['rank_faults', 'ranks', 'sampler', 'saved_contexts', 'simulations']
foreach name, script : scripts
  if name in special
    continue
  endif
  test(
    name,
    python,
    args: [script, gnnrun],
    protocol: 'tap',
    env: environment,
    depends: [shipped_data, download_module, list_options],
    timeout: 600,
    suite: suites.get(name, []),
  )
endforeach

# These load the shared library into Python, where a sanitizer must come first, and sees Python's leaks.
in_python = environment
if get_option('b_sanitize').contains('address')
  preloaded = []
  foreach name : ['libasan.so', 'libstdc++.so']
    preloaded += run_command(cc.cmd_array(), '-print-file-name=' + name, check: true).stdout().strip()
  endforeach
  in_python += {'LD_PRELOAD': ' '.join(preloaded), 'LSAN_OPTIONS': 'detect_leaks=0'}
endif
# Depending on the library itself would put its folder, with the real CUDA module, first in the loader's path.
library_built = custom_target(input: shared, output: 'library_built', command: ['touch', '@OUTPUT@'])
with_library = ['borrowed', 'contexts', 'models', 'saved_contexts', 'simulations']
foreach name : with_library + ['sampler']
  script = scripts[name]
  test(name, python, args: [script, gnnrun], protocol: 'tap', env: in_python, depends: [library_built, shipped_data], timeout: 600)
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

subdir('arm64')
subdir('fuzz')

# The CUDA module, without a GPU.
subdir('emulator')
alias_target('for-emulator', gnnrun, shipped_data, emulated_module)
on_emulator = {
  'protocol': 'tap',
  'env': environment + {'LD_LIBRARY_PATH': emulated_folder},
  'depends': shipped_data + emulated_module,
  'timeout': 900,
}
as_sweep = {'suite': 'sweeps'}
# The CPU has run all of these cases, so a lower tier repeats only a sample on the emulator.
repeated = {'LD_LIBRARY_PATH': emulated_folder, 'GNNRUN_TEST_DEVICE': 'cuda', 'GNNRUN_TEST_ONE_IN': '7'}
test('cuda-kernels', programs['device_kernels'], priority: 1, kwargs: on_emulator + as_sweep)
foreach dtype : ['f64', 'bf16']
  test('cuda-kernels-' + dtype, programs['device_kernels'], args: '--' + dtype, kwargs: on_emulator + as_sweep)
endforeach
test('cuda-arrays', programs['device_arrays'], kwargs: on_emulator)
cuda_hosts = executable(
  'cuda_hosts_test',
  'runtime/serve/cuda_hosts_test.cpp',
  link_with: emulated_module[0],
  dependencies: [core_dep, dependency('threads')],
  kwargs: emulated,
)
test('cuda-hosts', cuda_hosts, kwargs: on_emulator)
foreach name : with_library
  test(
    'cuda-' + name,
    python,
    args: [scripts[name], gnnrun],
    kwargs: on_emulator + as_sweep + {
      'env': in_python + repeated,
      'depends': on_emulator['depends'] + library_built,
    },
  )
endforeach
test('cuda-passes', programs['passes'], args: ['150', 'cuda'], kwargs: on_emulator + as_sweep)
test('cuda', python, args: [scripts['cuda'], gnnrun], kwargs: on_emulator + as_sweep)
test('cuda-steps', python, args: [scripts['cuda_steps'], gnnrun], kwargs: on_emulator)
foreach name : on_every_device
  test(
    'cuda-' + name,
    python,
    args: [scripts[name], gnnrun],
    kwargs: on_emulator + as_sweep + {'env': environment + repeated},
  )
endforeach
test('cuda-parity-f64', python, args: [parity, gnnrun, '--', '--device', 'cuda', '--dtype', 'f64'], kwargs: on_emulator)
foreach tiling : ['on', 'off']
  options = ['--device', 'cuda', '--plan', 'tiling=' + tiling]
  test('cuda-parity-tiling-' + tiling, python, args: [parity, gnnrun, '--', options], kwargs: on_emulator)
endforeach

with_ranks = on_emulator
if has_mpi
  module_built = custom_target(input: mpi_module, output: 'module_built', command: ['touch', '@OUTPUT@'])
  edge_loader = executable('edge_loader', 'runtime/exec/edge_loader.c', include_directories: 'support', link_with: support, dependencies: core_dep, build_by_default: false)
  with_ranks = on_emulator + {
    'env': environment + {'LD_LIBRARY_PATH': emulated_folder + ':' + meson.project_build_root()},
    'depends': on_emulator['depends'] + [module_built, edge_loader],
  }
  foreach name : ['docs', 'partition', 'rank_faults', 'ranks']
    test(name, python, args: [scripts[name], gnnrun], suite: suites.get(name, []), kwargs: with_ranks)
  endforeach
  test(
    'cuda-ranks',
    python,
    args: [scripts['ranks'], gnnrun, 'scores and outputs'],
    kwargs: with_ranks + as_sweep + {'env': repeated + with_ranks['env']},
  )
else
  test('ranks', find_program('echo'), args: '1..0 # SKIP Open MPI or METIS was not found', protocol: 'tap')
endif

fail_allocations = executable('fail_allocations', 'runtime/base/fail_allocations.c', 'support/sweeps.c', include_directories: 'support', dependencies: core_dep, export_dynamic: true, build_by_default: false)
test(
  'faults',
  python,
  args: [scripts['faults'], gnnrun],
  kwargs: with_ranks + as_sweep + {'depends': with_ranks['depends'] + [fail_allocations], 'priority': 1, 'timeout': 900},
)

if get_option('b_sanitize') == 'none'
  test(
    'install',
    python,
    args: [scripts['install'], gnnrun],
    depends: [shared, static, lua_module, download_module, mpi_module, shipped_data],
    protocol: 'tap',
    env: environment,
    timeout: 600,
  )
endif

# What nvcc makes of it, and whether the emulator can tell a wrong kernel from a right one.
if get_option('b_sanitize') == 'none'
  assembly = []
  foreach name : nvcc.found() ? cuda_names + 'tiles' : []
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
    args: [scripts['cuda_build'], gnnrun],
    depends: [shipped_data, assembly, faulty_modules, emulated_recorder, programs['device_kernels']],
    protocol: 'tap',
    env: environment,
    timeout: 600,
  )
  test(
    'cuda-module',
    python,
    args: [scripts['cuda_module'], gnnrun],
    depends: [shipped_data, cuda_module, assembly],
    protocol: 'tap',
    env: environment,
    timeout: 600,
    suite: 'slow',
  )
  test('dev', python, args: [scripts['dev'], gnnrun], protocol: 'tap', env: environment, timeout: 600, suite: 'sweeps')
endif
