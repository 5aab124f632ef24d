if WITH_LEVEL_ZERO
libcore_la_SOURCES += \
	src/backends/level_zero/table.c
endif
