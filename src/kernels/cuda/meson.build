cuda_names = ['aggregate', 'attention', 'columns', 'dot', 'draws', 'lookup', 'map', 'module', 'product', 'rows']
cuda_names += ['softmax', 'steps', 'typed', 'update']

# The same source makes a module for each type that kernels compute in.
cuda_variants = {
  '': {'names': cuda_names + 'tiles', 'flags': []},
  '-f64': {'names': cuda_names, 'flags': ['-DIS_DOUBLE=1']},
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
nvcc_targets = ['-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_90,code=[sm_90,compute_90]']
nvcc_targets += '-Xfatbin=-compress-all'

cuda_objects = {}
foreach suffix, variant : nvcc.found() ? cuda_variants : {}
  objects = []
  foreach name : variant['names']
    objects += custom_target(
      input: name + '.cu',
      output: name + suffix + '.o',
      depfile: name + suffix + '.d',
      command: [nvcc, nvcc_flags, variant['flags'], nvcc_targets, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    )
  endforeach
  cuda_objects += {suffix: objects}
endforeach
