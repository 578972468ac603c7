# The program that a script traces, and its gradients.
small_sources += files(
  'build.c',
  'formula.c',
  'gradient.c',
  'gradient_rules.c',
  'linked_rules.c',
  'losses.c',
  'ops.c',
  'pair_scores.c',
  'program.c',
  'verify.c',
)
