# Which examples and links are for training, validation and testing.
fast_sources += files(
  'distinct_links.c',
  'example_hashes.c',
  'links.c',
  'negatives.c',
  'questions.c',
  'seen.c',
  'sides.c',
  'split.c',
  'training_rows.c',
)
