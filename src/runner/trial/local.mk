libapp_la_SOURCES += \
	src/runner/trial/actor.c \
	src/runner/trial/actor.h \
	src/runner/trial/arrays.c \
	src/runner/trial/burst.c \
	src/runner/trial/burst.h \
	src/runner/trial/compare.c \
	src/runner/trial/compare.h \
	src/runner/trial/contents.c \
	src/runner/trial/contents.h \
	src/runner/trial/expect.c \
	src/runner/trial/fit.c \
	src/runner/trial/fit.h \
	src/runner/trial/inspect.c \
	src/runner/trial/planning.c \
	src/runner/trial/planning.h \
	src/runner/trial/sampling.c \
	src/runner/trial/sampling.h \
	src/runner/trial/steps.c \
	src/runner/trial/steps.h \
	src/runner/trial/team.c \
	src/runner/trial/team.h \
	src/runner/trial/timeline.c \
	src/runner/trial/timeline.h \
	src/runner/trial/trial.c \
	src/runner/trial/trial.h
