if WITH_OPENCL
libcore_la_SOURCES += \
	src/backends/opencl/table.c
endif
