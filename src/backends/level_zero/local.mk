# Signatures are read from .spv files whether or not the backend is built.
libcore_la_SOURCES += src/source/spirv.c src/source/spirv.h
unit_tests += tests/unit/spirv_test

if WITH_LEVEL_ZERO
libcore_la_SOURCES += \
	src/backends/level_zero/api.c src/backends/level_zero/api.h \
	src/backends/level_zero/cache.c src/backends/level_zero/cache.h \
	src/backends/level_zero/commands.c \
	src/backends/level_zero/compiler.c src/backends/level_zero/compiler.h \
	src/backends/level_zero/device.c \
	src/backends/level_zero/facts.c \
	src/backends/level_zero/memory.c \
	src/backends/level_zero/objects.h \
	src/backends/level_zero/process.c src/backends/level_zero/process.h \
	src/backends/level_zero/program.c \
	src/backends/level_zero/queue.c \
	src/backends/level_zero/stamp.c \
	src/backends/level_zero/table.c \
	src/backends/level_zero/toolchain.c src/backends/level_zero/toolchain.h
endif

include tests/level_zero/local.mk
