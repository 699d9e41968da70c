#!/bin/bash
# Times the value and derivatives of each workload named, or of all, on one core.
. "$(dirname "$0")/common.sh"

peak=$(calculate %.1f "3840 / $(time_program "$bench/timer/peak.c")")
echo "Peak: $peak GFLOP/s in f32, and half that in f64."
echo
echo "| workload | us per call | GFLOP/s | share of peak | workspace bytes | C bytes | gradc build ms | cc -O2 s |"
echo "| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"
for name in ${*:-mlp sensor attention cnn gru gmm reproject quadrotor rollout}; do
    model=$bench/workloads/$name.gd
    build_ms=$(best_milliseconds generate "$model")
    cc_ms=$(milliseconds $compile -c model.c)
    us=$(time_model model.o)
    read -r bytes flops < <(model_cost)
    limit=$peak
    if grep -q f64 "$model"; then limit="($peak / 2)"; fi
    rate="$flops / $us / 1000"
    calculate "| $name | %.4g | %.1f | %.0f%% | $bytes | $(wc -c <model.c) | %.1f | %.2f |\n" \
        "$us, $rate, 100 * $rate / $limit, $build_ms, $cc_ms / 1000"
done
