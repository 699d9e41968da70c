/* What sensor.gd's forward and backward passes take on a Cortex-M4F. firmware.sh builds it. */
#include "../examples/firmware/board.h"
#include "sensor.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static struct {
    float w1[SENSOR_I * SENSOR_H], b1[SENSOR_H], w2[SENSOR_H * SENSOR_H], b2[SENSOR_H];
    float w3[SENSOR_H * SENSOR_C], b3[SENSOR_C];
} p, d;
static float x[SENSOR_I];
static sensor_sensor_tape tape;

static void scatter(float *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = (float)(i * 37 % 101) / 200 - 0.25F;
}

static void report(const char *title, uint32_t number) {
    board_print(title);
    board_print_number(number);
    board_print("\n");
}

int board_main(void) {
    scatter(p.w1, COUNT_OF(p.w1));
    scatter(p.w2, COUNT_OF(p.w2));
    scatter(p.w3, COUNT_OF(p.w3));
    scatter(x, COUNT_OF(x));

    float value;
    board_paint_stack();
    board_start_counting();
    int failed = sensor_sensor_forward(&tape, p.w1, p.b1, p.w2, p.b2, p.w3, p.b3, x, 2, &value) ||
                 sensor_sensor_backward(&tape, p.w1, p.b1, p.w2, p.b2, p.w3, p.b3, x, 2, 1, d.w1,
                                        d.b1, d.w2, d.b2, d.w3, d.b3);
    uint32_t instructions = board_instructions();
    uint32_t stack = board_stack_used();
    report("sensor: instructions                  ", instructions);
    report("sensor: tape and stack, bytes         ", sizeof tape + stack);
    report("sensor: flash of the image, bytes     ", board_flash_bytes());
    return failed;
}
