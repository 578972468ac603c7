# The kernels' test for AArch64, under qemu. It needs no library but the cross compiler's own.
arm_gcc = find_program('aarch64-linux-gnu-gcc', required: false)
qemu = find_program('qemu-aarch64', required: false)
if get_option('b_sanitize') != 'none'
  subdir_done()
elif not arm_gcc.found() or not qemu.found()
  reason = 'the cross compiler or qemu-user was not found'
  test('arm64-kernels', find_program('echo'), args: '1..0 # SKIP ' + reason, protocol: 'tap')
  subdir_done()
endif

root = meson.project_source_root()
arm_flags = ['-std=c11', '-O2', '-fopenmp', '-ffunction-sections', '-fdata-sections', '-D_DEFAULT_SOURCE']
arm_flags += ['-Wall', '-Wextra', '-Werror', '-Wno-format-truncation', '-I' + root / 'include', '-I' + root / 'src']
arm_flags += '-I' + root / 'tests/support'
others = files(
  '../../src/kernels/cpu/dispatch.c',
  '../../src/kernels/cpu/base/lookahead.c',
  '../../src/kernels/paging.c',
  '../../src/kernels/reference/attention.c',
  '../../src/kernels/reference/reference.c',
  '../../src/runtime/base/allocator.c',
  '../../src/runtime/base/error.c',
  '../../src/runtime/base/free_memory.c',
  '../../src/runtime/base/limits.c',
  '../../src/runtime/base/pool.c',
  '../../src/runtime/base/random.c',
  '../../src/runtime/base/text.c',
  '../../src/runtime/ir/build.c',
  '../../src/runtime/ir/gradient_rules.c',
  '../../src/runtime/ir/linked_rules.c',
  '../../src/runtime/ir/ops.c',
  '../../src/runtime/ir/program.c',
  '../support/kernel_cases.c',
  '../kernels/kernels_test.c',
  '../support/support.c',
  '../support/sweeps.c',
)
arm_objects = []
foreach name, part : {
  'baseline': [tier_sources, tier_args, baseline_f32],
  'baseline_f64': [tier_sources, tier_args, baseline_f64],
  'other': [others, [], ['-DWITHOUT_PORTABLE_TIERS']],
}
  compiler = generator(
    arm_gcc,
    output: '@BASENAME@.' + name + '.o',
    depfile: '@BASENAME@.' + name + '.d',
    arguments: [arm_flags, part[1], part[2], '-DTIER=' + name, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  arm_objects += compiler.process(part[0])
endforeach
arm_kernels = custom_target(
  input: arm_objects,
  output: 'kernels_test',
  command: [arm_gcc, '-static', '-fopenmp', '-Wl,--gc-sections', '@INPUT@', '-lm', '-o', '@OUTPUT@'],
)
test(
  'arm64-kernels',
  qemu,
  args: arm_kernels,
  protocol: 'tap',
  env: environment + {'GNNRUN_TEST_ONE_IN': '5'}, # since qemu is slow
  priority: 1,
  timeout: 900,
  suite: 'sweeps',
)
test('arm64-vectors', python, args: [files('vectors_test.py'), arm_kernels], protocol: 'tap', env: environment)
