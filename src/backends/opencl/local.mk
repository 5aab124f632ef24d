if WITH_OPENCL
libcore_la_SOURCES += \
	src/backends/opencl/api.c src/backends/opencl/api.h \
	src/backends/opencl/device.c \
	src/backends/opencl/log.c src/backends/opencl/log.h \
	src/backends/opencl/memory.c \
	src/backends/opencl/opencl.h \
	src/backends/opencl/pocl.c src/backends/opencl/pocl.h \
	src/backends/opencl/program.c \
	src/backends/opencl/queue.c \
	src/backends/opencl/table.c

unit_tests += tests/unit/opencl_log_test
endif
