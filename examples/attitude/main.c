/* Runs the filter of attitude.gd on the simulated sensors of imu.gd, from a start 45 degrees off.
 *
 *     gradc build attitude.gd && gradc build imu.gd
 *     cc -O2 main.c attitude.c imu.c -lm && ./a.out
 */
#include "attitude.h"
#include "imu.h"

#include <stdio.h>

enum { TICKS = 3000, TICKS_PER_REPORT = 500 };

static union {
    attitude_start_workspace start;
    attitude_predict_workspace predict;
    attitude_correct_workspace correct;
} workspace;

static union {
    imu_start_workspace start;
    imu_step_workspace step;
    imu_miss_workspace miss;
} simulation;

int main(void) {
    float truth[3 * 3], up[3], north[3], angle = 0, rate = 0;
    imu_start(&simulation.start, truth, up, north);
    attitude_Filter filter;
    attitude_start(&workspace.start, &filter);

    for (int tick = 0; tick <= TICKS; tick++) {
        imu_miss(&simulation.miss, truth, filter.rotation, filter.bias, &angle, &rate);
        if (tick % TICKS_PER_REPORT == 0)
            printf("%4.0f s   attitude off by %5.2f deg   bias off by %.3f deg/s\n", tick * IMU_DT,
                   angle, rate);

        imu_Readings readings;
        imu_step(&simulation.step, truth, tick, &readings);
        attitude_predict(&workspace.predict, &filter, readings.gyro, IMU_DT);
        if (attitude_correct(&workspace.correct, &filter, readings.up, up, IMU_NOISE) ||
            attitude_correct(&workspace.correct, &filter, readings.north, north, IMU_NOISE))
            fprintf(stderr, "skipped a bad reading at tick %d\n", tick);
    }
    return !(angle < 1 && rate < 0.2f);
}
