libapp_la_SOURCES += \
	src/base/folder.c src/base/folder.h \
	src/runner/child.c src/runner/child.h \
	src/runner/device_choice.c src/runner/device_choice.h \
	src/runner/device_lock.c src/runner/device_lock.h \
	src/runner/device_scope.c src/runner/device_scope.h \
	src/runner/discovery.c src/runner/discovery.h \
	src/runner/doubts.c src/runner/doubts.h \
	src/runner/gates.c src/runner/gates.h \
	src/runner/gauge.c src/runner/gauge.h \
	src/runner/icd.c src/runner/icd.h \
	src/runner/interrupt.c src/runner/interrupt.h \
	src/runner/job.c src/runner/job.h \
	src/runner/launcher.c src/runner/launcher.h \
	src/runner/process.c src/runner/process.h \
	src/runner/protocol.c src/runner/protocol.h \
	src/runner/station.c src/runner/station.h \
	src/runner/supervisor.c src/runner/supervisor.h \
	src/runner/topology.c src/runner/topology.h \
	src/runner/wire.c src/runner/wire.h \
	src/runner/worker.c src/runner/worker.h

unit_tests += tests/unit/device_lock_test tests/unit/doubts_test tests/unit/runner_test
EXTRA_DIST += tests/unit/two_nodes.xml

include src/runner/trial/local.mk
