/* The cases of tests/cases, as cmocka tests. tests/README.md describes their files. */
#ifndef GRADC_TESTS_SUPPORT_CASES_H
#define GRADC_TESTS_SUPPORT_CASES_H

#include "base/context.h"

#include <jansson.h>

typedef struct {
    const char *model; /* the path of the .gd file */
    const char *function;
    const json_t *spec;
} Case;

typedef struct {
    const char *name;
    void (*check)(Context *cx, const Case *item);
    bool once_per_function; /* for a check that does not read the case's inputs */
    bool is_slow;           /* at the quick depth, it takes one case in three */
} CaseCheck;

/* A test program's main: each check of each case is one test. The program's arguments, if there are
 * any, name the .json files. */
int check_cases(int argc, char **argv, const CaseCheck *checks, int check_count);

/* The path of a new file for --inputs. */
const char *write_case_inputs(Context *cx, const Case *item);

/* Whether gradc ended as the case's `fails` says. */
bool fails_as_expected(const Case *item, int status, const char *errors);

/* `what` names the text in an error. The value is released with the context. */
const json_t *json_from_text(Context *cx, const char *text, const char *what);

const char *json_text(Context *cx, const json_t *json);

#endif
