# Needs an NVIDIA GPU, so it is not part of `make check`: tbench run tests/bench/native.json
EXTRA_DIST += tests/bench/native.cu tests/bench/native.json
