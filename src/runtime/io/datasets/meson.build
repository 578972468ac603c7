# One module for each format of dataset, and the choice among them.
fast_sources += files(
  'linqs.c',
  'npz_edges.c',
  'ogb.c',
  'ogb_typed.c',
  'plain_npz.c',
  'planetoid.c',
  'read_parts.c',
  'tu.c',
  'typed_npz.c',
  'write_npz.c',
  'write_parts.c',
)
small_sources += files('dgl_csv.c', 'loose_files.c', 'manifest.c', 'open.c', 'published.c', 'request.c', 'xyz_frames.c')
