# Files of weights, and a saved model's schema.
fast_sources += files('safetensors.c', 'schema_lists.c', 'weights.c')
small_sources += files('model_summary.c', 'schema_json.c', 'torch.c')
