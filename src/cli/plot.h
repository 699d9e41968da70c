/* A curve drawn in the terminal, with the dots of Braille characters. */
#ifndef GRADC_CLI_PLOT_H
#define GRADC_CLI_PLOT_H

enum { PLOT_COLUMNS = 64, PLOT_SAMPLES = 2 * PLOT_COLUMNS };

/* Evenly spaced samples; one that is not finite leaves a gap. */
void print_plot(const char *title, const double samples[PLOT_SAMPLES]);

/* The horizontal axis, for the plots above it. */
void print_plot_axis(const char *name, double from, double to);

#endif
