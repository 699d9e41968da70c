/* From a loaded export to machine code, by the engine that was asked for or that finishes first. */
#ifndef GRADC_DRIVER_CHOOSE_ENGINE_H
#define GRADC_DRIVER_CHOOSE_ENGINE_H

#include "driver/callable.h"
#include "emit/emit.h"
#include "jit/trampoline.h"

typedef struct {
    Engine engine;
    Emitted emitted; /* of a program with just that export */
    const Trampoline *trampoline;
} MachineCode;

MachineCode load_machine_code(Context *cx, const Program *program, const Export *export,
                              const CallOptions *options);

#endif
