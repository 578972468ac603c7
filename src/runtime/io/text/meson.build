# Lines, cells and tables of text; CSV and JSON.
fast_sources += files(
  'any_bytes.c',
  'cells.c',
  'csv.c',
  'dates.c',
  'lines.c',
  'sheet.c',
  'sniff.c',
  'survey.c',
  'table.c',
)
small_sources += files('json_coder.c')
small_sources += files('xyz.c')
