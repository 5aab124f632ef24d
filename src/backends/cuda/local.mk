if WITH_CUDA
libcore_la_SOURCES += \
	src/backends/cuda/api.c src/backends/cuda/api.h \
	src/backends/cuda/compiler.c src/backends/cuda/compiler.h \
	src/backends/cuda/cuda.h \
	src/backends/cuda/device.c \
	src/backends/cuda/hold.c src/backends/cuda/hold.h \
	src/backends/cuda/memory.c \
	src/backends/cuda/nvrtc_api.c src/backends/cuda/nvrtc_api.h \
	src/backends/cuda/program.c \
	src/backends/cuda/queue.c \
	src/backends/cuda/recording.c \
	src/backends/cuda/streams.c src/backends/cuda/streams.h \
	src/backends/cuda/table.c
endif
