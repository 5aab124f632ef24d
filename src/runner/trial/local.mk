libapp_la_SOURCES += \
	src/runner/trial/trial.h
