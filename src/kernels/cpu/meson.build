# One template, compiled for each instruction set. C11 alone would forbid fused multiply-adds.
tier_sources = files('tier.c')
subdir('base')
subdir('products')
subdir('steps')
subdir('driver')

# Tracking variables through their unrolled loops would take a third of the time to compile them.
tier_args = [cc.get_supported_arguments('-fno-var-tracking'), '-ffp-contract=fast', '-fno-math-errno', '-Wno-psabi']
# Nothing unwinds through a kernel, and a debugger has its own tables.
tier_args += '-fno-asynchronous-unwind-tables'
# Instrumenting every instance of the templates would take ten times as long.
if get_option('b_sanitize') != 'none'
  tier_args += '-DWITHOUT_INSTANCES'
endif
baseline_f64 = ['-DLANES=2', '-DINSTRUCTIONS=baseline', '-DIS_DOUBLE=1']
baseline_f32 = ['-DLANES=4', '-DINSTRUCTIONS=baseline']
tiers = {'baseline': baseline_f32}
tier_libraries = []
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-DINSTRUCTIONS=avx2', '-mavx2', '-mfma']
  tiers += {
    'avx2': ['-DLANES=8', avx2],
    'avx2_f64': ['-DLANES=4', avx2, '-DIS_DOUBLE=1'],
    'avx512': ['-DLANES=16', '-DINSTRUCTIONS=avx512', '-mavx512f', '-mavx512dq', '-mavx512vl', '-mfma'],
  }
  tier_libraries += static_library(
    'kernels_pairs',
    pair_source,
    c_args: tier_args + tiers['avx512'] + ['-DTIER=avx512', '-DHAS_BF16_PRODUCT'],
    override_options: optimized,
    kwargs: internal,
  )
else
  tiers += {'baseline_f64': baseline_f64}
endif
foreach name, args : tiers
  tier_libraries += static_library(
    'kernels_' + name,
    tier_sources,
    c_args: tier_args + args + ['-DTIER=' + name],
    dependencies: openmp,
    # Hardly any x86 still needs its baseline, so that one is made small.
    override_options: name == 'baseline' and tiers.has_key('avx2') ? ['optimization=s'] : optimized,
    kwargs: internal,
  )
endforeach

fast_sources += files('dispatch.c')
