# How times are taken, when they are doubted, and --trace.
check_LTLIBRARIES += tests/method/libmock_nvml.la
tests_method_libmock_nvml_la_SOURCES = tests/method/mock_nvml.c
tests_method_libmock_nvml_la_LDFLAGS = -module -avoid-version -rpath /nowhere

script_tests += tests/method/timing.test tests/method/trace.test tests/method/warnings.test
EXTRA_DIST += tests/method/common.sh
