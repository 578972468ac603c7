latency = executable('latency', 'latency.c', dependencies: gnnrun_dep, build_by_default: false)
forces = executable(
  'forces',
  'forces.c',
  dependencies: [gnnrun_dep, cc.find_library('m')],
  build_by_default: false,
)
executable(
  'machine',
  'machine.c',
  c_args: cc.get_supported_arguments('-march=native', '-ffp-contract=fast'),
  dependencies: openmp,
  build_by_default: false,
)

# The programs that only the GPU bundle needs.
if not nvcc.found()
  alias_target('for-lint', forces, latency)
  subdir_done()
endif
toolkit = import('fs').parent(nvcc.full_path()) / '..'
toolkit_libraries = []
foreach name : ['cudart', 'cusparse']
  toolkit_libraries += cc.find_library(name, dirs: toolkit / 'lib64', static: false, required: false, disabler: true)
endforeach
cusparse_spmm = executable(
  'cusparse_spmm',
  'cusparse_spmm.c',
  c_args: ['-idirafter', toolkit / 'include'],
  dependencies: [core_dep, toolkit_libraries],
  build_by_default: false,
)

recorder = custom_target(
  input: '../tests/emulator/record_mma.cu',
  output: 'record_mma',
  depend_files: '../src/kernels/cuda/hardware.cuh',
  command: [nvcc, nvcc_flags, nvcc_targets, '@INPUT@', '-o', '@OUTPUT@'],
)

alias_target('for-lint', forces, latency, cusparse_spmm, recorder)
alias_target(
  'for-bundle',
  gnnrun,
  shipped_data,
  cuda_module,
  cusparse_spmm,
  recorder,
  emulated_recorder,
  programs['device_arrays'],
  programs['device_kernels'],
  programs['passes'],
)
