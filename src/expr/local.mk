libapp_la_SOURCES += \
	src/expr/bindings.h \
	src/expr/expr.h \
	src/expr/series.h
