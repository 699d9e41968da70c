AC_INIT([gradc], [2.0.0])
AC_CONFIG_SRCDIR([src/api/gradc.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability -Wno-override -Werror])
AM_SILENT_RULES([yes])
AC_REQUIRE_AUX_FILE([tap-driver.sh])

AC_PROG_CC
AC_PROG_LEX([noyywrap])
AC_PROG_YACC
AC_PROG_AWK
: "${ARFLAGS=cr}" "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
LT_INIT
AC_CHECK_TOOL([OBJCOPY], [objcopy])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_DEFUN([GRADC_MISSING], [AC_MSG_ERROR([$1 is missing; ./bootstrap installs it])])

AC_ARG_VAR([LIBTCC_A], [the path of libtcc.a])
: "${LIBTCC_A:=$($CC -print-file-name=libtcc.a)}"
AS_IF([test -f "$LIBTCC_A"], [], [GRADC_MISSING([libtcc.a])])
AC_CHECK_HEADER([libtcc.h], [], [GRADC_MISSING([libtcc.h])])

AC_CHECK_HEADER([csv.h], [], [GRADC_MISSING([libcsv])])
PKG_CHECK_MODULES([CLI], [jansson libzip libedit cminpack nlopt])

# Only the tests need these.
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([make check needs cmocka])])
PKG_CHECK_MODULES([IPOPT], [ipopt], [have_ipopt=yes], [have_ipopt=no])
AM_CONDITIONAL([HAVE_IPOPT], [test "$have_ipopt" = yes])
PKG_CHECK_MODULES([ZLIB], [zlib])

AC_ARG_WITH([onnx], [AS_HELP_STRING([--without-onnx], [leave out gradc import])])
AC_ARG_VAR([ONNX_PROTO], [the path of onnx.proto])
: "${ONNX_PROTO:=/usr/include/onnx/onnx.proto}"
have_onnx=no
AS_IF([test "$with_onnx" != no], [
    AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
    PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c], [have_onnx=yes], [:])
    AS_IF([test -z "$PROTOC_C" || test ! -f "$ONNX_PROTO"], [have_onnx=no])
])
AS_CASE([$have_onnx/$with_onnx],
    [yes/*], [AC_DEFINE([HAVE_ONNX], [1], [Define if gradc import is built.])],
    [no/yes], [GRADC_MISSING([protobuf-c or onnx.proto])])
AM_CONDITIONAL([HAVE_ONNX], [test "$have_onnx" = yes])

AC_ARG_WITH([python], [AS_HELP_STRING([--without-python], [leave out the Python module])])
have_python=no
AS_IF([test "$with_python" != no],
    [PKG_CHECK_MODULES([PYTHON], [python3 >= 3.9], [have_python=yes], [:])])
AS_IF([test "$have_python/$with_python" = no/yes], [GRADC_MISSING([Python.h])])
AM_CONDITIONAL([HAVE_PYTHON], [test "$have_python" = yes])

AC_CONFIG_FILES([Makefile gradc.pc:packaging/gradc.pc.in])
AC_OUTPUT
