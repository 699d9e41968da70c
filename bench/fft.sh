#!/bin/bash
# rfft against NumPy's, whose time includes that of a call from Python. Needs a $PYTHON with NumPy.
. "$(dirname "$0")/common.sh"

numpy_microseconds() {
    PYTHONPATH=$bench/peers "${PYTHON:-python3}" -B - "$1" <<'END'
import sys

import numpy as np
from timing import microseconds_per_call, python_loop

x = np.random.default_rng(0).normal(size=int(sys.argv[1]))
print(microseconds_per_call(python_loop(lambda: np.fft.rfft(x))))
END
}

printf '\nrfft in f64\n\n| length | gradc us | NumPy us | gradc / NumPy |\n| --- | --- | --- | --- |\n'
echo 'const N export fn spectrum(x: f64[N]) = rfft(x)' >spectrum.gd
for length in ${*:-256 1000 1009 1024 65536}; do
    generate spectrum.gd -D "N=$length"
    ours=$(time_model model.c)
    theirs=$(numpy_microseconds "$length")
    calculate "| $length | %.2f | %.2f | %.2f |\n" "$ours, $theirs, $ours / $theirs"
done
