libapp_la_SOURCES += \
	src/base/json_read.c src/base/json_read.h \
	src/base/json_read_scan.c src/base/json_read_scan.h \
	src/base/name_map.c src/base/name_map.h \
	src/suite/case_keys.c \
	src/suite/declare.c \
	src/suite/filter.c src/suite/filter.h \
	src/suite/format.h \
	src/suite/forms.c src/suite/forms.h \
	src/suite/merge.c src/suite/merge.h \
	src/suite/names.c src/suite/names.h \
	src/suite/read_array.c \
	src/suite/read_case.c \
	src/suite/read_step.c \
	src/suite/read_task.c \
	src/suite/read_value.c \
	src/suite/reader.c src/suite/reader.h \
	src/suite/reference.c \
	src/suite/schema.c \
	src/suite/selection.c src/suite/selection.h \
	src/suite/shard.c src/suite/shard.h \
	src/suite/spelling.c \
	src/suite/step_keys.c \
	src/suite/suite.c src/suite/suite.h

dist_pkgdata_DATA += docs/suite.schema.json

check_PROGRAMS += tests/suite/generate
unit_tests += tests/unit/json_read_test tests/unit/selection_test tests/unit/suite_test tests/unit/suite_errors_test
script_tests += tests/suite/limits.test tests/suite/saved.test tests/suite/schema.test
EXTRA_DIST += tests/suite/every_key.json tests/suite/large.sh tests/suite/validate.py tests/unit/suite_text.h

# Rewrites the schema and the reference's tables from the key tables.
suite-docs: tests/suite/generate
	tests/suite/generate >suite.schema.tmp
	tests/suite/generate $(srcdir)/docs/suites.md >suites.tmp
	mv suite.schema.tmp $(srcdir)/docs/suite.schema.json
	mv suites.tmp $(srcdir)/docs/suites.md
.PHONY: suite-docs
