# The page has these in this order. The scripts share one scope, and main.js starts them.
html_files = \
	src/report/html/head.html \
	src/report/html/theme.css \
	src/report/html/layout.css \
	src/report/html/tables.css \
	src/report/html/charts.css \
	src/report/html/units.js \
	src/report/html/dom.js \
	src/report/html/model.js \
	src/report/html/table.js \
	src/report/html/scales.js \
	src/report/html/plot.js \
	src/report/html/gauges.js \
	src/report/html/overview.js \
	src/report/html/filters.js \
	src/report/html/failures.js \
	src/report/html/fleet.js \
	src/report/html/changes.js \
	src/report/html/cases.js \
	src/report/html/speedups.js \
	src/report/html/side.js \
	src/report/html/history.js \
	src/report/html/detail.js \
	src/report/html/results.js \
	src/report/html/main.js

libapp_la_SOURCES += src/report/html/html.c
nodist_libapp_la_SOURCES = html_files.c
EXTRA_DIST += $(html_files) src/report/html/.eslintrc.json
CLEANFILES += html_files.c

html_files.c: scripts/embed $(html_files) Makefile
	$(AM_V_GEN)$(SHELL) $(srcdir)/scripts/embed $(srcdir) tb_html_files $(html_files) >$@.tmp && mv $@.tmp $@
