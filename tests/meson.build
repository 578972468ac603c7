# The 16-lane template without AVX-512 instructions, so that any machine tests its logic.
wide_tier = static_library(
  'kernels_wide',
  tier_sources,
  c_args: tier_args + ['-DLANES=16', '-DTIER=wide'],
  include_directories: includes,
  override_options: ['optimization=1', 'debug=false'],
  build_by_default: false,
)

support = static_library(
  'support',
  'c/support.c',
  link_with: wide_tier,
  dependencies: gnnrun_dep,
  build_by_default: false,
)

# Tests run side by side, and threads that spin would hold each other up.
environment = {'OMP_WAIT_POLICY': 'passive', 'PYTHONDONTWRITEBYTECODE': '1'}

foreach name : ['api', 'communities', 'gradients', 'kernels', 'memory', 'passes']
  program = executable(
    name + '_test',
    'c' / name + '_test.c',
    link_with: support,
    dependencies: gnnrun_dep,
    build_by_default: false,
  )
  test(name, program, protocol: 'tap', env: environment, workdir: meson.project_source_root(), timeout: 600)
endforeach

# Debian's own Python is the one that has its NumPy.
python = find_program('/usr/bin/python3', 'python3')

foreach name : ['command_line', 'datasets', 'docs', 'errors', 'language', 'layering', 'semantics', 'training', 'weights']
  script = files('cli' / name + '_test.py')
  test(name, python, args: [script, gnnrun], protocol: 'tap', env: environment, depends: shipped_data, timeout: 600)
endforeach

parity = files('parity/check.py')
foreach name, options : {
  'parity': [],
  'parity-baseline': ['--kernels', 'baseline'],
  'parity-reference': ['--kernels', 'reference', '--skip-passes', 'all'],
}
  test(name, python, args: [parity, gnnrun, '--', options], protocol: 'tap', env: environment, timeout: 600)
endforeach
