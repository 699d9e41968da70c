/* Plans the swing-up of cartpole.gd: iLQR with a backtracking line search.
 *
 *     gradc build cartpole.gd
 *     cc -O2 main.c cartpole.c -lm && ./a.out
 */
#include "cartpole.h"

#include <math.h>
#include <stdio.h>

enum { MOST_ITERATIONS = 200, MOST_HALVINGS = 12 };

static union {
    cartpole_improve_workspace improve;
    cartpole_follow_workspace follow;
} workspace;

/* Moves `path` by the longest step that lowers `cost`, if any does. Returns its cost then. */
static double search(cartpole_Path *path, const cartpole_Policy *policy, double cost) {
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
        cartpole_Path trial;
        double trial_cost;
        cartpole_follow(&workspace.follow, path, policy, ldexp(1, -halvings), &trial, &trial_cost);
        if (trial_cost < cost) {
            *path = trial;
            return trial_cost;
        }
    }
    return cost;
}

int main(void) {
    /* All zeros: hanging at rest, with no force. */
    static cartpole_Path path;
    static cartpole_Policy policy;
    double cost = search(&path, &policy, INFINITY), before = INFINITY;
    printf("hanging still: cost %.3f\n", cost);

    int iterations = 0;
    for (; iterations < MOST_ITERATIONS && before - cost > 1e-6 * cost; iterations++) {
        before = cost;
        cartpole_improve(&workspace.improve, &path, &policy);
        cost = search(&path, &policy, cost);
    }

    const double *last = &path.xs[(size_t)CARTPOLE_STEPS * CARTPOLE_STATES];
    double degrees = last[1] * 180 / M_PI;
    printf("after %d iterations: cost %.3f, cart at %.3f m, pole at %.1f degrees\n", iterations,
           cost, last[0], degrees);
    return !(iterations < MOST_ITERATIONS && fabs(last[0]) < 0.1 && fabs(degrees - 180) < 2);
}
