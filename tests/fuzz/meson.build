# libFuzzer brings main(), so only `./dev fuzz` links this. Other builds compile it, for the lint.
fuzz_targets = static_library(
  'fuzz_targets',
  'checkpoint.c',
  'datasets.c',
  'folder.c',
  'guarded_memory.c',
  'mutations.c',
  'no_tiers.c',
  'options.c',
  'pairs.c',
  'schema.c',
  'targets.c',
  'weights.c',
  include_directories: includes,
  dependencies: core_dependencies,
  c_args: get_option('fuzz') ? '-fno-sanitize=fuzzer-no-link' : [], # its own branches are no progress
  build_by_default: get_option('werror'),
)

if get_option('fuzz')
  # The tiers parse nothing, and would take most of the time to compile.
  without_tiers = static_library(
    'without_tiers',
    objects: [core.extract_all_objects(recursive: false), small_core.extract_all_objects(recursive: false)],
  )
  executable(
    'fuzzer',
    link_whole: fuzz_targets,
    link_with: without_tiers,
    dependencies: [core_dependencies, lua],
    link_args: ['-fsanitize=fuzzer,address,undefined', '-Wl,--wrap=stat64'],
  )
endif
