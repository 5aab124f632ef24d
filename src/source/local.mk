libcore_la_SOURCES += \
	src/source/constant.c src/source/constant.h \
	src/source/cuda.c \
	src/source/edit.c src/source/edit.h \
	src/source/embedded.h \
	src/source/job.c src/source/job.h \
	src/source/language.c src/source/language.h \
	src/source/names.c src/source/names.h \
	src/source/prelude.c src/source/prelude.h \
	src/source/ptx.c \
	src/source/reader.h \
	src/source/rewrite.h \
	src/source/signature.c src/source/signature.h \
	src/source/source.c src/source/source.h \
	src/source/token.c src/source/token.h \
	src/source/window.c \
	src/source/parse/attribute.c \
	src/source/parse/builtin.c \
	src/source/parse/c_type.c src/source/parse/c_type.h \
	src/source/parse/declaration.c \
	src/source/parse/expression.c \
	src/source/parse/initializer.c \
	src/source/parse/outline.c src/source/parse/outline.h \
	src/source/parse/parser.c src/source/parse/parser.h \
	src/source/parse/postfix.c \
	src/source/parse/printf.c \
	src/source/parse/specifier.c \
	src/source/parse/statement.c \
	src/source/preprocess/condition.c src/source/preprocess/condition.h \
	src/source/preprocess/macro.c src/source/preprocess/macro.h \
	src/source/preprocess/preprocess.c src/source/preprocess/preprocess.h \
	src/source/preprocess/setup.c src/source/preprocess/setup.h

EXTRA_DIST += tests/dialect
