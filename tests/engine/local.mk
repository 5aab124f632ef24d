script_tests += \
	tests/engine/native/native.test \
	tests/engine/suites.test

EXTRA_DIST += \
	tests/engine/arrays.json \
	tests/engine/batches.json \
	tests/engine/checks.json \
	tests/engine/common.sh \
	tests/engine/failing \
	tests/engine/files \
	tests/engine/kernels \
	tests/engine/large \
	tests/engine/native \
	tests/engine/sizing.json \
	tests/engine/steps.json \
	tests/engine/tasks.json \
	tests/engine/threads.json \
	tests/engine/timed
