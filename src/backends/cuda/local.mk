if WITH_CUDA
libcore_la_SOURCES += \
	src/backends/cuda/table.c
endif
