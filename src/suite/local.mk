libapp_la_SOURCES += \
	src/suite/selection.h \
	src/suite/suite.h
