/* Plans the path of car.gd with IPOPT, and plots it.
 *
 *     gradc build car.gd
 *     cc -O2 main.c car.c $(pkg-config --cflags --libs ipopt) -lm && ./a.out
 */
#include "car.h"

#include <IpStdCInterface.h>
#include <math.h>
#include <stdio.h>

enum { ROWS_IN_A_STAGE = CAR_STATES + 1, PLOT_COLUMNS = 69, PLOT_ROWS = 15 };

static const double START[CAR_STATES] = {0, 0, 0, 0}, GOAL[CAR_STATES] = {10, 0, 0, 0};
static const double PILLAR[2] = {5, -0.3}, RADIUS = 1.5;
static const double GREATEST_CONTROLS[CAR_CONTROLS] = {0.8, 1};

static union {
    car_effort_workspace effort;
    car_slope_workspace slope;
    car_constraints_workspace constraints;
    car_linearise_workspace linearise;
    car_curvature_workspace curvature;
} workspace;

/* IPOPT wants a column for each entry, where the pattern says where each column starts. */
static Bool list_entries(void (*pattern)(int32_t *, int32_t *), Index *rows, Index *columns) {
    static int32_t starts[CAR_NZ + 1];
    pattern(starts, rows);
    for (Index j = 0; j < CAR_NZ; j++)
        for (int32_t entry = starts[j]; entry < starts[j + 1]; entry++) columns[entry] = j;
    return 1;
}

static Bool effort(Index n, Number *z, Bool is_new, Number *value, UserDataPtr data) {
    (void)n, (void)is_new, (void)data;
    return car_effort(&workspace.effort, z, value) == CAR_OK;
}

static Bool slope(Index n, Number *z, Bool is_new, Number *gradient, UserDataPtr data) {
    (void)n, (void)is_new, (void)data;
    return car_slope(&workspace.slope, z, gradient) == CAR_OK;
}

static Bool constraints(Index n, Number *z, Bool is_new, Index m, Number *g, UserDataPtr data) {
    (void)n, (void)is_new, (void)m, (void)data;
    return car_constraints(&workspace.constraints, z, PILLAR, g) == CAR_OK;
}

static Bool linearise(Index n, Number *z, Bool is_new, Index m, Index count, Index *rows,
                      Index *columns, Number *jac, UserDataPtr data) {
    (void)n, (void)is_new, (void)m, (void)count, (void)data;
    if (!jac) return list_entries(car_linearise_jac_pattern, rows, columns);
    return car_linearise(&workspace.linearise, z, PILLAR, jac) == CAR_OK;
}

static Bool curvature(Index n, Number *z, Bool is_new, Number sigma, Index m, Number *lam,
                      Bool is_new_lam, Index count, Index *rows, Index *columns, Number *hess,
                      UserDataPtr data) {
    (void)n, (void)is_new, (void)m, (void)is_new_lam, (void)count, (void)data;
    if (!hess) return list_entries(car_curvature_hess_pattern, rows, columns);
    return car_curvature(&workspace.curvature, z, PILLAR, sigma, lam, hess) == CAR_OK;
}

static IpoptProblem new_problem(void) {
    static double least_z[CAR_NZ], greatest_z[CAR_NZ], least_g[CAR_NG], greatest_g[CAR_NG];
    for (int i = 0; i < CAR_NZ; i++) {
        int stage = i / CAR_STAGE, part = i % CAR_STAGE;
        greatest_z[i] = part < CAR_STATES ? HUGE_VAL : GREATEST_CONTROLS[part - CAR_STATES];
        least_z[i] = -greatest_z[i];
        if (part < CAR_STATES && (stage == 0 || stage == CAR_N))
            least_z[i] = greatest_z[i] = stage ? GOAL[part] : START[part];
    }
    for (int i = CAR_STATES; i < CAR_NG; i += ROWS_IN_A_STAGE) {
        least_g[i] = RADIUS * RADIUS;
        greatest_g[i] = HUGE_VAL;
    }
    return CreateIpoptProblem(CAR_NZ, least_z, greatest_z, CAR_NG, least_g, greatest_g,
                              CAR_LINEARISE_JAC_NNZ, CAR_CURVATURE_HESS_NNZ, 0, effort, constraints,
                              slope, linearise, curvature);
}

/* A character is 1/6 wide and 1/3 high, and the top left one lies at (-0.67, 2.33). */
static void plot(const double *z) {
    char lines[PLOT_ROWS][PLOT_COLUMNS];
    for (int row = 0; row < PLOT_ROWS; row++)
        for (int column = 0; column < PLOT_COLUMNS; column++) {
            double distance = hypot((column - 4) / 6.0 - PILLAR[0], (7 - row) / 3.0 - PILLAR[1]);
            lines[row][column] = distance < RADIUS ? '#' : ' ';
        }
    for (const double *x = z; x < z + CAR_NZ; x += CAR_STAGE) {
        long column = lround(6 * x[0]) + 4, row = 7 - lround(3 * x[1]);
        if (row >= 0 && row < PLOT_ROWS && column >= 0 && column < PLOT_COLUMNS)
            lines[row][column] = 'o';
    }
    for (int row = 0; row < PLOT_ROWS; row++) printf("|%.*s|\n", PLOT_COLUMNS, lines[row]);
}

int main(void) {
    static double z[CAR_NZ];
    for (int i = 0; i < CAR_NZ; i += CAR_STAGE) { /* a straight line, through the pillar */
        z[i] = GOAL[0] * i / (CAR_NZ - CAR_STATES);
        z[i + 3] = 1;
    }
    IpoptProblem problem = new_problem();
    AddIpoptIntOption(problem, "print_level", 0);
    AddIpoptStrOption(problem, "sb", "yes");
    double cost = 0;
    int status = IpoptSolve(problem, z, NULL, &cost, NULL, NULL, NULL, NULL);
    FreeIpoptProblem(problem);
    if (status != Solve_Succeeded) {
        fprintf(stderr, "IPOPT stopped with status %d\n", status);
        return 1;
    }
    plot(z);
    printf("effort %.3f, from %d variables and %d + %d entries of derivatives\n", cost, CAR_NZ,
           CAR_LINEARISE_JAC_NNZ, CAR_CURVATURE_HESS_NNZ);
    return 0;
}
