# Files, folders and archives as streams of bytes.
fast_sources += files('shipped.c', 'staged_file.c', 'stream.c', 'unpacking.c')
small_sources += files('archive_links.c', 'files.c', 'listing.c')
