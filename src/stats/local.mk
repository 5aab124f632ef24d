libapp_la_SOURCES += \
	src/stats/samples.h
