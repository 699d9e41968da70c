/* JIT-compiles an export with libtcc or the system compiler: the one that was asked for, or else
 * the one expected to finish compiling and running first. */
#ifndef GRADC_DRIVER_CHOOSE_ENGINE_H
#define GRADC_DRIVER_CHOOSE_ENGINE_H

#include "driver/callable.h"
#include "emit/emit.h"
#include "jit/trampoline.h"

struct MachineCode {
    Engine engine;
    Emitted emitted; /* of a program with just that export */
    const Trampoline *trampoline;
};

MachineCode load_machine_code(Context *cx, const Program *program, const Export *export,
                              const CallOptions *options);

#endif
