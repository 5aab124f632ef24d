libapp_la_SOURCES += \
	src/report/status.h
