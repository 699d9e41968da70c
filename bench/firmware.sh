#!/bin/bash
# Prints the figures of docs/firmware.md. It needs arm-none-eabi-gcc and qemu-system-arm, and finds
# gradc through $GRADC or at the top of the tree.
set -euo pipefail
bench=$(cd "$(dirname "$0")" && pwd)
board=$bench/../examples/firmware
gradc=$(realpath "${GRADC:-$bench/../gradc}")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

compile() {
    arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -O2 \
        -ffunction-sections "$@"
}

"$gradc" build "$bench/workloads/sensor.gd" --target mcu
compile -c sensor.c
compile -I. "$bench/firmware.c" "$board/board.c" sensor.o -nostartfiles \
    --specs=nano.specs -Wl,--gc-sections -T "$board/link.ld" -o sensor.elf
qemu-system-arm -M mps2-an386 -nic none -display none -monitor none -serial none -icount shift=6 \
    -semihosting-config enable=on,target=native -kernel sensor.elf 2>&1 | grep -v 'has no peer'
echo "sensor: undefined symbols             $(arm-none-eabi-nm -u -j sensor.o | xargs)"

# step_workspace WORKLOAD "WEIGHTS" "DATA" "ARGUMENTS": a step of gradient descent at batch 1.
step_workspace() {
    cat >step.gd <<END
import "$1.gd"
struct Net { $2 }
export fn step(inout net: Net, $3, label: i32[1], rate: f32) -> f32 {
    loss = $1($4, label)
    net -= rate * grad(loss, net)
    return loss
}
END
    "$gradc" build step.gd -I "$bench/workloads" -D B=1 --target mcu
    echo "$1: workspace of an SGD step, bytes  $(awk '$2 == "step_step" { print $3; exit }' step.h)"
}

step_workspace mlp "w1: f32[I, H], b1: f32[H], w2: f32[H, C], b2: f32[C]" "x: f32[1, I]" \
    "net.w1, net.b1, net.w2, net.b2, x"
step_workspace cnn \
    "k1: f32[8, 1, 3, 3], c1: f32[8], k2: f32[16, 8, 3, 3], c2: f32[16], w: f32[784, 10], b: f32[10]" \
    "x: f32[1, 1, 28, 28]" "x, net.k1, net.c1, net.k2, net.c2, net.w, net.b"
