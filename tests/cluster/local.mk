script_tests += \
	tests/cluster/fleet.test \
	tests/cluster/mpirun.test \
	tests/cluster/shard.test
EXTRA_DIST += tests/cluster/common.sh
