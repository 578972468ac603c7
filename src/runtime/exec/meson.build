# Executables, parameters, and the instances that run them.
fast_sources += files(
  'agreement.c',
  'bench.c',
  'bind.c',
  'compute.c',
  'device_heap.c',
  'executable.c',
  'halo_exchange.c',
  'instance.c',
  'offload.c',
  'offload_links.c',
  'pace.c',
  'parameters.c',
  'profile.c',
  'transfer.c',
  'weight_matching.c',
)
