# Epochs, scores, checkpoints and results.
fast_sources += files(
  'baseline.c',
  'charts.c',
  'checkpoint.c',
  'column_scale.c',
  'layerwise.c',
  'loader.c',
  'metrics.c',
  'predictions.c',
  'results.c',
  'sampled.c',
  'saved_model.c',
  'scores.c',
  'target_scale.c',
  'top_links.c',
  'trainer.c',
)
