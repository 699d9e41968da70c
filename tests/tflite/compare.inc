/* Runs the network of m.h on the input in case.h, at an odd address and in a workspace of rubbish,
 * and prints what that cost. */
#include "board.h"
#include "case.h"
#include "m.h"

#include <string.h>

static m_predict_workspace workspace;
static int8_t shifted[1 + sizeof input];
static int8_t result[sizeof expected];

int board_main(void) {
    memset(&workspace, 0x5A, sizeof workspace);
    memcpy(shifted + 1, input, sizeof input);
#ifdef __arm__
    board_start_counting();
#endif
    int status = m_predict(&workspace, shifted + 1, result);
#ifdef __arm__
    board_print_number(board_instructions());
    board_print(" instructions\n");
#endif
    if (status || memcmp(result, expected, sizeof result) != 0) return 1;
    board_print("the same integers\n");
    return 0;
}
