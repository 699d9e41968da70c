# pip installs the Python module with nothing downloaded.
. "$(dirname "$0")/../support/test.sh"
. "$SOURCE_DIR/tests/python/support.sh"

# installs ARGUMENT...
installs() {
    need_python numpy pip
    unset PYTHONPATH
    "$python" -m pip install --quiet --no-index --no-deps --no-cache-dir --target site "$@"
    PYTHONPATH=site exits 0 python3 -c 'import gradc, importlib.metadata as m
print("gradc", m.version("gradc"), gradc.compile("export fn f(x: f64) = 2 * x", jit="tcc").f(3))'
    equals stdout "$(gradc --version) 6.0"
}

test_from_a_built_tree() {
    installs --config-settings "build-dir=$BUILD_DIR" "$SOURCE_DIR"
}

# This compiles all of gradc again.
if [ "$(by_depth no no yes)" = yes ]; then
    test_from_the_tarball() {
        make -C "$BUILD_DIR" distdir distdir="$PWD/gradc" >log
        tar czf gradc.tar.gz gradc
        CFLAGS=-O0 installs gradc.tar.gz
    }
fi

run_tests "$@"
