# The system compiler and its cache, from the command line.
. "$(dirname "$0")/../support/test.sh"

# A cache of the test's own, and a compiler that counts its runs in the file `runs`.
set_up() {
    echo 'const K = 3 export fn f(x: i32) -> i32 = K * x' >m.gd
    printf '#!/bin/sh\necho >>"%s/runs"\nexec "$@"\n' "$PWD" >counting
    chmod +x counting
    : >runs
    export XDG_CACHE_HOME=$PWD/cache CC="./counting $CC"
}

# gives NUMBER FLAG...
gives() {
    exits 0 gradc run m.gd x=14 --jit cc "${@:2}"
    contains stdout "$1"
}

compiled() {
    equals <(wc -l <runs) "$1"
}

test_a_second_run_compiles_nothing() {
    set_up
    gives 42
    gives 42
    compiled 1
    gives 56 -D K=4
    compiled 2
    equals <(stat -c %a cache/gradc cache/gradc/*) $'700\n700\n700'
}

test_concurrent_runs_leave_one_whole_entry() {
    set_up
    for i in 1 2 3 4 5 6; do gradc run m.gd x=14 --jit cc >out$i 2>&1 & done
    wait
    for i in 1 2 3 4 5 6; do contains out$i 42; done
    equals <(ls cache/gradc | wc -l) 1
    : >runs
    gives 42
    compiled 0
}

test_a_cache_that_others_can_write_is_not_used() {
    set_up
    gives 42
    chmod 777 cache/gradc
    mkdir temporary
    TMPDIR=$PWD/temporary gives 42
    compiled 2
    rmdir temporary
}

test_no_cache_folder_is_needed() {
    set_up
    XDG_CACHE_HOME=$PWD/m.gd gives 42
}

test_a_damaged_entry_is_made_again() {
    set_up
    gives 42
    for library in cache/gradc/*/model.so; do echo damaged >"$library"; done
    gives 42
    gives 42
    compiled 2
}

test_a_file_that_was_cut_short_is_made_again() {
    set_up
    gives 42
    truncate -s 5000 cache/gradc/*/model.so
    gives 42
    truncate -s 100 cache/gradc/*/model.c
    gives 42
    gives 42
    compiled 3
}

test_a_signal_stops_the_compiler_and_leaves_nothing() {
    set_up
    printf '#!/bin/sh\nkill -TERM $PPID\nexec sleep 1000\n' >stalling
    chmod +x stalling
    CC=./stalling exits 143 gradc run m.gd x=14 --jit cc
    rmdir cache/gradc
}

test_old_entries_go() {
    set_up
    gives 42
    touch -d '1 month ago' cache/gradc/*
    gives 56 -D K=4
    equals <(ls cache/gradc | wc -l) 1
}

test_nothing_passes_through_a_shell() {
    set_up
    XDG_CACHE_HOME="$PWD/it's \$(touch ran); a cache" gives 42
    CC="cc; touch ran" exits 1 gradc run m.gd x=14 --jit cc
    contains stderr "cannot run the C compiler 'cc;'"
    [ ! -e ran ]
}

test_tcc_needs_no_compiler() {
    set_up
    exits 0 env -i "$BUILD_DIR/gradc" run m.gd x=14 --jit tcc
    contains stdout 42
    compiled 0
}

run_tests "$@"
