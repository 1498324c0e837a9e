lib_sources += files(
  'listing.c',
  'name.c',
  'retention.c',
  'store.c',
  'summary-job.c',
  'summary.c',
  'writer.c',
)
