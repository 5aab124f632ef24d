libapp_la_SOURCES += \
	src/stats/interval.c src/stats/interval.h \
	src/stats/samples.c src/stats/samples.h \
	src/stats/summary.c src/stats/summary.h \
	src/stats/verdict.c src/stats/verdict.h

unit_tests += tests/unit/stats_test tests/unit/verdict_test
