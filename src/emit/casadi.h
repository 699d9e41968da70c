/* CasADi's calling convention for external functions, as a wrapper of each export's own function.
 */
#ifndef GRADC_EMIT_CASADI_H
#define GRADC_EMIT_CASADI_H

#include "emit/interface.h"

#define CASADI_INT_DEFINITION "\n#ifndef casadi_int\n#define casadi_int long long\n#endif\n"

const char *casadi_prototypes_text(Context *cx, const CExport *named);
const char *casadi_functions_text(Context *cx, const Interface *interface, const CExport *named);

#endif
