# libFuzzer's targets. They need clang's sanitizers, so only scripts/fuzz builds them.
EXTRA_PROGRAMS = tests/fuzz/expr tests/fuzz/npy tests/fuzz/report tests/fuzz/source tests/fuzz/suite
tests_fuzz_expr_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_npy_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_report_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_report_SOURCES = tests/fuzz/report.c tests/fuzz/mutate_json.c
tests_fuzz_source_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_suite_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_suite_SOURCES = tests/fuzz/suite.c tests/fuzz/mutate_json.c

EXTRA_DIST += tests/fuzz/fuzz.h tests/fuzz/seeds tests/fuzz/words
