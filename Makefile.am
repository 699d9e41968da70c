# Each folder of src/ lists its sources in its own sources.am. Each area lists its tests, pages and
# rules in a fragment under make/. All of them append (+=) to these:
#
#   libinternal_a_SOURCES   the .c, .h, .l and .y files outside src/cli. The program, libgradc and
#                           the tests each take what they need from this archive.
#   nodist_libinternal_a_SOURCES, BUILT_SOURCES, CLEANFILES    for generated sources
#   gradc_SOURCES           the files in src/cli
#   embedded_files          runtime/lib/*.gd and runtime/c/*, which base/embedded.h serves
#   c_tests                 cmocka programs: tests/AREA/NAME is built from tests/AREA/NAME.c
#   shell_tests             tests/AREA/NAME.sh
#   check_PROGRAMS          programs that tests run, but which are not tests
#   dist_doc_DATA           pages of the manual
#   EXTRA_DIST              every other file that belongs in the tarball
#   .PHONY                  takes more targets in a rule of its own
#
# tests/README.md says how to write a test.

ACLOCAL_AMFLAGS = -I build-aux/m4
AM_MAKEFLAGS = --no-print-directory

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(builddir)/src -I$(srcdir)/tests \
	-I$(srcdir)/grammar -I$(builddir)/grammar $(CLI_CFLAGS) $(PROTOBUF_C_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow $(WERROR) -fPIC -fno-semantic-interposition -pthread
AM_YFLAGS = -d -Wall -Wno-yacc -Werror
AM_LDFLAGS = -Wl,--as-needed

library_libs = -lm -ldl -lpthread
program_libs = libinternal.a $(CLI_LIBS) -lcsv $(PROTOBUF_C_LIBS) $(library_libs)

noinst_LIBRARIES = libinternal.a
libinternal_a_SOURCES =
nodist_libinternal_a_SOURCES = src/base/embedded_table.c

bin_PROGRAMS = gradc
gradc_SOURCES =
gradc_LDADD = $(program_libs)

embedded_files =
c_tests =
shell_tests =
check_PROGRAMS = $(c_tests)
dist_doc_DATA =
BUILT_SOURCES =
CLEANFILES = src/base/embedded_table.c
EXTRA_DIST = LICENSE bootstrap build-aux/embed.sh $(embedded_files) $(shell_tests)

src/base/embedded_table.c: build-aux/embed.sh $(embedded_files) Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	(cd $(srcdir) && $(SHELL) build-aux/embed.sh $(sort $(embedded_files))) >$@.tmp && mv $@.tmp $@

include src/api/sources.am
include src/base/sources.am
include src/cli/sources.am
include src/decompile/sources.am
include src/diff/sources.am
include src/driver/sources.am
include src/elab/sources.am
include src/emit/sources.am
include src/fit/sources.am
include src/gradcheck/sources.am
include src/graph/sources.am
include src/host/sources.am
include src/io/sources.am
include src/jit/sources.am
include src/loops/sources.am
include src/lower/sources.am
include src/nan_trace/sources.am
include src/onnx/sources.am
include src/opt/sources.am
include src/repl/sources.am
include src/sparse/sources.am
include src/syntax/sources.am
include src/target/sources.am
include src/tflite/sources.am

include make/tests.am
include make/driver.am
include make/packaging.am
include make/quality.am
include make/elab.am
include make/library.am
include make/diff.am
include make/sparse.am
include make/lower.am
include make/runtime.am
include make/io.am
include make/repl.am
include make/decompile.am
include make/gradcheck.am
include make/nan_trace.am
include make/fit.am
include make/onnx.am
include make/tflite.am
include make/python.am
include make/bench.am
