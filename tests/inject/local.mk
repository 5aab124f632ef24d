# These programs' allocations go through heap.c, and the mock drivers find inject_fails in them.
inject_sources = tests/inject/heap.c tests/inject/inject.h tests/inject/violation.h tests/inject/schedule.c
inject_ldflags = -export-dynamic \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=strdup,--wrap=strndup \
	-Wl,--wrap=realpath,--wrap=getcwd,--wrap=scandir,--wrap=fopen,--wrap=setenv,--wrap=newlocale,--wrap=pthread_create \
	-Wl,--wrap=vasprintf,--wrap=__vasprintf_chk \
	-Wl,--wrap=tb_arena_alloc,--wrap=tb_arena_copy,--wrap=tb_arena_string

check_PROGRAMS += tests/inject/growth tests/inject/library tests/inject/tbench
tests_inject_growth_SOURCES = tests/inject/growth.c $(inject_sources)
tests_inject_growth_LDADD = libcore.la $(CJSON_LIBS)
tests_inject_growth_LDFLAGS = $(inject_ldflags)
tests_inject_library_SOURCES = tests/inject/library.c $(inject_sources)
tests_inject_library_LDADD = libcore.la $(CJSON_LIBS)
tests_inject_library_LDFLAGS = $(inject_ldflags)
tests_inject_tbench_SOURCES = $(tbench_SOURCES) $(inject_sources)
tests_inject_tbench_LDADD = $(tbench_LDADD)
tests_inject_tbench_LDFLAGS = $(inject_ldflags)

# Only the tests load the mocks: -rpath makes libtool build a shared object, not install one.
if WITH_OPENCL
check_LTLIBRARIES += tests/inject/libOpenCL.la
tests_inject_libOpenCL_la_SOURCES = \
	tests/inject/opencl/device.c \
	tests/inject/opencl/mock.h \
	tests/inject/opencl/objects.c \
	tests/inject/opencl/queue.c
tests_inject_libOpenCL_la_LDFLAGS = -version-info 1:0:0 -rpath /nowhere
endif
if WITH_CUDA
check_LTLIBRARIES += tests/inject/nvrtc.la
tests_inject_nvrtc_la_LDFLAGS = -module -avoid-version -rpath /nowhere
endif

script_tests += tests/inject/growth.test tests/inject/library.test tests/inject/program.test
EXTRA_DIST += tests/inject/common.sh tests/inject/kernels.cl tests/inject/kernels.inc tests/inject/suite.json
