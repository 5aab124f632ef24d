libcore_la_SOURCES += \
	src/backends/backend.c src/backends/backend.h

include src/backends/opencl/local.mk
include src/backends/cuda/local.mk
include src/backends/level_zero/local.mk
