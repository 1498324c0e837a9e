# The scripts are joined in this order, so each comes after those whose constants it needs while loading.
page_text = custom_target(
  input: files(
    'page/page.html',
    'page/page.css',
    'page/dom.js',
    'page/format.js',
    'page/colors.js',
    'page/model.js',
    'page/tree.js',
    'page/tour.js',
    'page/layout.js',
    'page/measures.js',
    'page/graph.js',
    'page/timeline.js',
    'page/report.js',
    'page/view.js',
    'page/controls.js',
    'page/main.js',
  ),
  output: 'page-text.inc',
  command: [find_program('sh'), files('embed-page.sh'), '@INPUT@'],
  capture: true,
)

cli_sources += [files('flame.c', 'page.c', 'steps.c'), page_text]
