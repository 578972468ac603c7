cuda_names = ['aggregate', 'attention', 'code_sums', 'columns', 'dot', 'index_tasks', 'map', 'product', 'row_tiles', 'rows']
cuda_names += ['scores', 'shuffle', 'softmax', 'update']
cuda_host_names = ['copies', 'library', 'library_product', 'module', 'replay', 'steps'] # without kernels

# The same source makes a module for each type that kernels compute in.
cuda_variants = {
  '': {'names': cuda_names + cuda_host_names + 'tiles', 'flags': []},
  '-f64': {'names': cuda_names + cuda_host_names, 'flags': ['-DIS_DOUBLE=1']},
}

# nvcc is called directly, as Meson's own support for CUDA lags behind its releases.
nvcc = find_program('nvcc', required: get_option('cuda'))
nvcc_flags = [
  '-std=c++17',
  '-O2',
  '-lineinfo',
  '-Xptxas=-warn-spills,-warn-lmem-usage',
  '-I' + meson.project_source_root() / 'include',
  '-I' + meson.project_source_root() / 'src',
  version_define,
  '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall',
] + (get_option('werror') ? ['-Werror=all-warnings'] : [])

# An nvcc that cannot build the module must not stop the build of the rest.
cuda_lack = 'nvcc on the PATH'
if nvcc.found()
  trial = run_command(nvcc, '-std=c++17', '-arch=compute_80', '-ptx', files('probe.cu'), '-o', '/dev/null', check: false)
  if trial.returncode() != 0
    cuda_lack = 'a working nvcc of CUDA 12.1 or later, with cuBLAS'
    said = 'The CUDA module needs @0@. nvcc says: @1@'.format(cuda_lack, trial.stderr().strip().split('\n')[0])
    if get_option('cuda').enabled()
      error(said)
    endif
    warning(said)
    nvcc = dependency('', required: false)
  endif
endif

# A card runs machine code of its own major version, which then needs no help from the driver. The
# PTX is for cards that are newer than the toolkit. One PTX serves all, so it is compiled only once.
nvcc_codes = []
nvcc_run_path = []
if nvcc.found()
  known_codes = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  foreach code : ['sm_80', 'sm_90', 'sm_100', 'sm_120'] + (host_machine.cpu_family() == 'aarch64' ? ['sm_110'] : [])
    nvcc_codes += code in known_codes ? [code] : []
  endforeach
  # A toolkit need not be known to the loader, so the module looks for cuBLAS where nvcc links it from.
  foreach line : run_command(nvcc, '--dryrun', '-shared', 'none.o', check: true).stderr().split('\n')
    foreach word : line.startswith('#$ LIBRARIES=') ? line.split('"') : []
      if word.startswith('-L') and not word.endswith('stubs')
        nvcc_run_path += '-Xlinker=-rpath,' + word.substring(2)
      endif
    endforeach
  endforeach
endif
nvcc_targets = ['-gencode=arch=compute_80,code=[@0@]'.format(','.join(nvcc_codes + ['compute_80']))]
nvcc_targets += '-Xfatbin=-compress-all'

cuda_objects = {}
foreach suffix, variant : nvcc.found() ? cuda_variants : {}
  objects = []
  foreach name : variant['names']
    objects += custom_target(
      input: name + '.cu',
      output: name + suffix + '.o',
      depfile: name + suffix + '.d',
      command: [nvcc, nvcc_flags, variant['flags'], name in cuda_host_names ? '-arch=compute_80' : nvcc_targets, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    )
  endforeach
  cuda_objects += {suffix: objects}
endforeach
