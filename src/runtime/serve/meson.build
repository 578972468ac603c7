# Models and contexts, for a host's own graphs.
fast_sources += files('context.c', 'context_run.c', 'force_field.c', 'model.c', 'model_names.c')
