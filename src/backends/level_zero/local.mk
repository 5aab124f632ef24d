# Signatures are read from .spv files whether or not the backend is built.
libcore_la_SOURCES += src/source/spirv.c src/source/spirv.h
unit_tests += tests/unit/spirv_test

if WITH_LEVEL_ZERO
libcore_la_SOURCES += \
	src/backends/level_zero/table.c
endif
