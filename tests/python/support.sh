# For the tests that run Python, after support/test.sh.

# find_python MODULE...: sets $python to the first python3 that has the modules. $PYTHON names the only one to try.
find_python() {
    local has='import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))'
    for python in ${PYTHON:-$(type -ap python3)}; do
        ! "$python" -c "$has" "$@" 2>/dev/null || return 0
    done
    return 1
}

# need_python MODULE...: makes python3 such a Python, which finds gradc in the build tree.
need_python() {
    [ -f "$BUILD_DIR/build/python/gradc/_core.abi3.so" ] || skip "the Python module is not built"
    find_python "$@" || skip "no python3 has $*"
    export PYTHONPATH=$BUILD_DIR/build/python PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1
    python3() {
        if [[ ${SANITIZER_FLAGS-} = *address* ]]; then
            # The sanitizer must be loaded first, and Python does not free all its memory.
            LD_PRELOAD=$($CC -print-file-name=libasan.so) ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 \
                PYTHONMALLOC=malloc command "$python" "$@"
        else
            command "$python" "$@"
        fi
    }
}
