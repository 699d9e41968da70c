# bench/gradbench: the adapter's answers, against finite differences and known values.
. "$(dirname "$0")/../support/test.sh"

converse() {
    need python3
    CFLAGS=$(by_depth -O0 -O0 '-O2 -march=native') python3 -B "$SOURCE_DIR/tests/gradbench/evals.py" "$1"
}

evals=${*:-$(by_depth 'hello llsq' 'hello lse llsq det ode kmeans gmm lstm ba ht particle saddle' \
    'hello lse llsq det ode kmeans gmm lstm ba ht particle saddle')}
for name in $evals; do run_test "$name" converse "$name"; done
echo "1..$test_count"
