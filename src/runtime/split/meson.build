# Which examples and links are for training, validation and testing.
fast_sources += files('example_hashes.c', 'links.c', 'seen.c', 'split.c', 'training_rows.c')
