# The runtime's unit tests. Those that need a device run on each one, or on those of the backend that an argument names.
runtime_fixture = tests/unit/runtime_fixture.c tests/unit/runtime_fixture.h
unit_tests += \
	tests/unit/runtime_batches_test \
	tests/unit/runtime_device_test \
	tests/unit/runtime_groups_test \
	tests/unit/runtime_host_test \
	tests/unit/runtime_plan_test \
	tests/unit/runtime_random_graphs_test \
	tests/unit/runtime_random_sizing_test \
	tests/unit/runtime_task_test \
	tests/unit/runtime_threads_test \
	tests/unit/runtime_trace_test
tests_unit_runtime_batches_test_SOURCES = tests/unit/runtime_batches_test.c $(runtime_fixture)
tests_unit_runtime_device_test_SOURCES = tests/unit/runtime_device_test.c $(runtime_fixture)
tests_unit_runtime_host_test_SOURCES = tests/unit/runtime_host_test.c $(runtime_fixture)
tests_unit_runtime_plan_test_SOURCES = tests/unit/runtime_plan_test.c $(runtime_fixture)
tests_unit_runtime_random_graphs_test_SOURCES = tests/unit/runtime_random_graphs_test.c $(runtime_fixture)
tests_unit_runtime_random_sizing_test_SOURCES = tests/unit/runtime_random_sizing_test.c $(runtime_fixture)
tests_unit_runtime_task_test_SOURCES = tests/unit/runtime_task_test.c $(runtime_fixture)
tests_unit_runtime_threads_test_SOURCES = tests/unit/runtime_threads_test.c $(runtime_fixture)
tests_unit_runtime_trace_test_SOURCES = tests/unit/runtime_trace_test.c $(runtime_fixture)

script_tests += tests/library/cuda.test tests/library/installed.test tests/library/level_zero.test
