# TB_BACKEND(name, NAME, headers, what to install, prefixes to try)
#
# Adds --with-name[=PREFIX]. Only headers are needed, since vendor libraries are opened at run time. Sets the
# conditional WITH_NAME, the macro TB_WITH_NAME, NAME_CPPFLAGS and, for the summary, tb_NAME.
AC_DEFUN([TB_BACKEND], [
  AC_ARG_WITH([$1],
    [AS_HELP_STRING([--with-$1@<:@=PREFIX@:>@], [build the $1 backend @<:@default: if its headers are found@:>@])],
    [tb_wanted=$withval], [tb_wanted=check])
  AC_MSG_CHECKING([for $1 headers])
  tb_$2=no
  AS_CASE([$tb_wanted],
    [no], [],
    [yes|check], [
      for tb_prefix in "" $5; do
        _TB_BACKEND_TRY([$2], [$3])
        test "$tb_$2" = yes && break
      done],
    [tb_prefix=$tb_wanted
     _TB_BACKEND_TRY([$2], [$3])])
  AC_MSG_RESULT([$tb_$2])
  AM_CONDITIONAL([WITH_$2], [test "$tb_$2" = yes])
  AS_CASE([$tb_$2,$tb_wanted],
    [yes,*], [AC_DEFINE([TB_WITH_$2], [1], [Build the $1 backend.])],
    [no,no], [],
    [no,check], [tb_$2="no (install $4)"],
    [AC_MSG_ERROR([--with-$1 needs $3: install $4])])
  AC_SUBST([$2_CPPFLAGS])
])

# _TB_BACKEND_TRY(NAME, headers): looks under $tb_prefix, or where the compiler does if that is empty.
AC_DEFUN([_TB_BACKEND_TRY], [
  tb_flags=${tb_prefix:+-isystem $tb_prefix/include}
  tb_saved=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $tb_flags"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([m4_foreach_w([tb_header], [$2], [@%:@include <tb_header>
])])], [tb_$1=yes $1_CPPFLAGS=$tb_flags])
  CPPFLAGS=$tb_saved
])
