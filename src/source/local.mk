libcore_la_SOURCES += \
	src/source/embedded.h \
	src/source/language.c src/source/language.h \
	src/source/signature.h \
	src/source/source.h
