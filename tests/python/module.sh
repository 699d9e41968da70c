# The Python module, from the build tree.
. "$(dirname "$0")/../support/test.sh"
. "$SOURCE_DIR/tests/python/support.sh"

run_unit_tests() {
    python3 -W error::UserWarning -W error::RuntimeWarning "$SOURCE_DIR/tests/python/$1.py"
}

test_calls() {
    need_python numpy
    run_unit_tests test_calls
}

test_models() {
    need_python numpy scipy
    run_unit_tests test_models
}

test_layers_on_a_stand_in_for_pytorch() {
    need_python numpy
    USE_STAND_IN=1 run_unit_tests test_layers
}

test_the_cases() {
    need_python numpy scipy
    local cases=("$SOURCE_DIR"/tests/cases/*.json)
    python3 "$SOURCE_DIR/tests/python/run_cases.py" "${cases[@]:0:$(by_depth 3 1000 1000)}"
}

# run_example MOST_ERROR
run_example() {
    python3 "$SOURCE_DIR/examples/python/calibrate.py" out
    cat >main.c <<'END'
#include "out/sensor.h"
#include <stdio.h>
int main(void) {
    static sensor_celsius_workspace ws;
    float celsius;
    if (sensor_celsius(&ws, 0.5f, &celsius)) return 1;
    printf("%.2f\n", (double)celsius);
}
END
    $CC main.c out/sensor.c -lm -o sensor
    ./sensor | awk -v most="$1" '{ print; exit !($1 > 25 - most && $1 < 25 + most) }'
}

test_the_example() {
    need_python numpy scipy
    run_example 0.5
}

# ./bootstrap leaves out PyTorch, for its size. PYTHON may name an interpreter that has it.
if [ "$(by_depth no no yes)" = yes ]; then
    test_layers_on_pytorch() {
        need_python numpy torch
        run_unit_tests test_layers
    }

    test_the_example_with_pytorch() {
        need_python numpy scipy torch
        run_example 0.05
    }
fi

run_tests "$@"
