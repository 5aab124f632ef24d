include src/report/html/local.mk

libapp_la_SOURCES += \
	src/base/json_write.c src/base/json_write.h \
	src/report/archive.c \
	src/report/best.c src/report/best.h \
	src/report/clocks.h \
	src/report/columns.c src/report/columns.h \
	src/report/comparison.c src/report/comparison.h \
	src/report/comparison_data.c \
	src/report/comparison_table.c \
	src/report/completeness.c src/report/completeness.h \
	src/report/csv.c \
	src/report/encoders.h \
	src/report/fleet.c src/report/fleet.h \
	src/report/fleet_slow.c src/report/fleet_slow.h \
	src/report/format.c src/report/format.h \
	src/report/gaps.c src/report/gaps.h \
	src/report/gbench.c \
	src/report/grid.c src/report/grid.h \
	src/report/json.c \
	src/report/junit.c \
	src/report/markdown/changes.c \
	src/report/markdown/hosts.c \
	src/report/markdown/markdown.c \
	src/report/markdown/page.c src/report/markdown/page.h \
	src/report/markdown/remarks.c \
	src/report/markdown/results.c \
	src/report/markdown/sections.h \
	src/report/markup.c src/report/markup.h \
	src/report/merge.c src/report/merge.h \
	src/report/order.c src/report/order.h \
	src/report/packed.h \
	src/report/read.c src/report/read.h \
	src/report/read_member.c src/report/read_member.h \
	src/report/read_record.c src/report/read_record.h \
	src/report/report.c src/report/report.h \
	src/report/side.c src/report/side.h \
	src/report/skim.c src/report/skim.h \
	src/report/status.h \
	src/report/style.c src/report/style.h \
	src/report/table.c src/report/table.h \
	src/report/table_fleet.c \
	src/report/table_notes.c \
	src/report/table_side.c \
	src/report/timeline.h \
	src/report/trace.c \
	src/report/units.c src/report/units.h \
	src/report/warning.c src/report/warning.h

unit_tests += tests/unit/report_test
unit_tests += tests/unit/report_read_test
unit_tests += tests/unit/fleet_test tests/unit/skim_test
