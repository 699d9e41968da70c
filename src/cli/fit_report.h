/* What a fit found, for people, for programs and for --inputs. */
#ifndef GRADC_CLI_FIT_REPORT_H
#define GRADC_CLI_FIT_REPORT_H

#include "fit/fit.h"

typedef struct {
    const Fit *fit;
    NamedArrays params;
    NamedArrays results; /* the scalar ones after the first */
    NamedArrays test;    /* empty without --test */
    bool is_in_epochs;
} FitReport;

/* "loss 0.25, accuracy 0.9" */
const char *scalars_text(Context *cx, NamedArrays scalars, int digits);

void print_fit(Context *cx, const FitReport *report);
void print_fit_as_json(Context *cx, const FitReport *report);

/* Adds a diagnostic for a fit that did not converge, and for unknowns that ended on a bound. */
void diagnose_fit(Context *cx, const Fit *fit, const char *folder);

#endif
