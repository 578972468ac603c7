fast_sources += files('paging.c')
subdir('reference')
subdir('cpu')
subdir('cuda')
