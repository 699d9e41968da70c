/* A call of machine code on NumPy's own memory. Only values that serve as they are pass here: the
 * Python above converts any others, or explains them, and calls again. */
#include "buffer_protocol.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { FORWARD = 1, BACKWARD = 2, CACHE_LINE_BYTES = 64, NO_LENGTH = -1, TYPE_COUNT = 8 };

static const char code_capsule[] = "gradc.code";

static const struct {
    const char *formats; /* of the buffer protocol; the first is NumPy's name too */
    int bytes;
    int64_t least, most;
} types[TYPE_COUNT] = {
    [GRADC_BOOL] = {"?", 1, 0, 1},
    [GRADC_I8] = {"b", 1, INT8_MIN, INT8_MAX},
    [GRADC_U8] = {"B", 1, 0, UINT8_MAX},
    [GRADC_I16] = {"h", 2, INT16_MIN, INT16_MAX},
    [GRADC_I32] = {"il", 4, INT32_MIN, INT32_MAX},
    [GRADC_I64] = {sizeof(long) == 8 ? "lq" : "q", 8, INT64_MIN, INT64_MAX},
    [GRADC_F32] = {"f", 4, 0, 0},
    [GRADC_F64] = {"d", 8, 0, 0},
};

static struct { PyObject *ndarray, *empty, *dtypes[TYPE_COUNT]; } numpy;

int import_numpy(void) {
    PyObject *module = PyImport_ImportModule("numpy");
    bool is_found = module && (numpy.ndarray = PyObject_GetAttrString(module, "ndarray")) &&
                    (numpy.empty = PyObject_GetAttrString(module, "empty"));
    for (int i = 0; is_found && i < TYPE_COUNT; i++) {
        numpy.dtypes[i] = PyObject_CallMethod(module, "dtype", "C", types[i].formats[0]);
        is_found = numpy.dtypes[i] != NULL;
    }
    Py_XDECREF(module);
    return is_found ? 0 : -1;
}

typedef struct {
    const gradc_tensor *tensor;
    int length; /* the position of the argument that is its first size, or NO_LENGTH */
    bool is_length, is_differentiated;
} Operand;

typedef struct {
    gradc_code *code;
    int argument_count, count; /* the results follow the arguments */
    void *spare_workspace;     /* taken and put back under the interpreter's lock */
    Operand operands[];
} Code;

static void free_code(PyObject *capsule) {
    Code *code = PyCapsule_GetPointer(capsule, code_capsule);
    gradc_code_free(code->code);
    free(code->spare_workspace);
    free(code);
}

PyObject *new_code(gradc_code *machine_code, const gradc_export *export, const uint8_t *wanted) {
    size_t count = 0;
    while (gradc_get_tensor(export, count) && gradc_get_tensor(export, count)->role <= GRADC_RESULT)
        count++;
    Code *code = calloc(1, sizeof *code + count * sizeof(Operand));
    PyObject *capsule = code ? PyCapsule_New(code, code_capsule, free_code) : NULL;
    if (!capsule) {
        gradc_code_free(machine_code);
        free(code);
        return PyErr_NoMemory();
    }
    code->code = machine_code;
    code->count = (int)count;
    for (size_t i = 0; i < count; i++) {
        const gradc_tensor *tensor = gradc_get_tensor(export, i);
        bool is_result = tensor->role == GRADC_RESULT;
        code->operands[i] =
            (Operand){tensor, NO_LENGTH,
                      .is_differentiated = is_result ? tensor->type >= GRADC_F32 : wanted[i]};
        code->argument_count += !is_result;
        for (int k = 0; tensor->length && k < code->argument_count; k++)
            if (strcmp(code->operands[k].tensor->name, tensor->length) == 0) {
                code->operands[i].length = k;
                code->operands[k].is_length = true;
            }
    }
    return capsule;
}

static size_t tape_bytes(const Code *code) {
    return gradc_workspace_bytes(code->code) + CACHE_LINE_BYTES;
}

PyObject *core_tape_bytes(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const Code *code = PyCapsule_GetPointer(capsule, code_capsule);
    return code ? PyLong_FromSize_t(tape_bytes(code)) : NULL;
}

/* Where one tensor or derivative is during a call: in an array, or if it is a number, here. */
typedef struct {
    Py_buffer view;
    bool is_written, is_unknown; /* the second is a length that no shape has given yet */
    union {
        uint8_t u8;
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    };
} Place;

typedef struct {
    Code *code;
    Place *places;    /* of the tensors, then of their derivatives */
    void **addresses; /* likewise */
    Py_buffer tape;
} Call;

static const Operand *operand_at(const Call *call, int position) {
    return &call->code->operands[position % call->code->count];
}

static bool read_number(Place *place, gradc_type type, PyObject *value) {
    if (type >= GRADC_F32) {
        if (!PyLong_Check(value) && !PyFloat_Check(value)) return false;
        double real = PyFloat_AsDouble(value);
        if (type == GRADC_F64)
            place->f64 = real;
        else
            place->f32 = (float)real;
        return !PyErr_Occurred() && (type == GRADC_F64 || isinf(real) || !isinf(place->f32));
    }
    if (!PyLong_Check(value)) return false;
    int64_t whole = PyLong_AsLongLong(value);
    switch (types[type].bytes) {
    case 1: place->u8 = (uint8_t)whole; break;
    case 2: place->i16 = (int16_t)whole; break;
    case 4: place->i32 = (int32_t)whole; break;
    default: place->i64 = whole;
    }
    return !PyErr_Occurred() && whole >= types[type].least && whole <= types[type].most;
}

static PyObject *number_in(const Place *place, gradc_type type) {
    switch (type) {
    case GRADC_BOOL: return PyBool_FromLong(place->u8);
    case GRADC_I8: return PyLong_FromLong(place->i8);
    case GRADC_U8: return PyLong_FromLong(place->u8);
    case GRADC_I16: return PyLong_FromLong(place->i16);
    case GRADC_I32: return PyLong_FromLong(place->i32);
    case GRADC_I64: return PyLong_FromLongLong(place->i64);
    case GRADC_F32: return PyFloat_FromDouble(place->f32);
    default: return PyFloat_FromDouble(place->f64);
    }
}

/* NumPy takes any byte but 0 for true, and Pillow gives it 255. */
static bool holds_only_bits(const Py_buffer *view) {
    uint8_t all = 0;
    for (Py_ssize_t i = 0; i < view->len; i++) all |= ((const uint8_t *)view->buf)[i];
    return all <= 1;
}

static bool has_type(const Py_buffer *view, gradc_type type) {
    return view->itemsize == types[type].bytes && !view->format[1] &&
           strchr(types[type].formats, view->format[0]) &&
           (uintptr_t)view->buf % (uintptr_t)view->itemsize == 0 &&
           (type != GRADC_BOOL || holds_only_bits(view));
}

static bool has_shape(const Call *call, const Py_buffer *view, const Operand *operand) {
    if (view->ndim != operand->tensor->rank) return false;
    for (int axis = operand->length != NO_LENGTH; axis < view->ndim; axis++)
        if (view->shape[axis] != operand->tensor->shape[axis]) return false;
    if (operand->length == NO_LENGTH) return true;
    Place *length = &call->places[operand->length];
    if (length->is_unknown) *length = (Place){.i32 = (int32_t)view->shape[0]};
    return view->shape[0] == length->i32;
}

/* Whether the value serves as it is. A subclass of ndarray, such as a masked array, never does. */
static bool bind_input(Call *call, int position, PyObject *value) {
    const Operand *operand = operand_at(call, position);
    Place *place = &call->places[position];
    place->is_written = operand->tensor->role == GRADC_INOUT;
    if ((PyObject *)Py_TYPE(value) != numpy.ndarray) {
        place->is_unknown = operand->is_length && value == Py_None;
        return place->is_unknown || (!operand->tensor->rank && !place->is_written &&
                                     read_number(place, operand->tensor->type, value));
    }
    int flags = PyBUF_ND | PyBUF_FORMAT | (place->is_written ? PyBUF_WRITABLE : 0);
    if (operand->is_length || PyObject_GetBuffer(value, &place->view, flags) < 0) return false;
    call->addresses[position] = place->view.buf;
    return has_type(&place->view, operand->tensor->type) && has_shape(call, &place->view, operand);
}

static bool overlap(const Py_buffer *a, const Py_buffer *b) {
    uintptr_t first = (uintptr_t)a->buf, second = (uintptr_t)b->buf;
    return a->len && b->len && first < second + (size_t)b->len && second < first + (size_t)a->len;
}

static bool bind_inputs(Call *call, PyObject *arguments, PyObject *cotangents) {
    const Code *code = call->code;
    if (PyTuple_Size(arguments) != code->argument_count) return false;
    for (int i = 0; i < code->argument_count; i++)
        if (!bind_input(call, i, PyTuple_GetItem(arguments, i))) return false;
    for (int i = 0; i < code->argument_count; i++) {
        if (call->places[i].is_unknown) return false;
        for (int k = 0; call->places[i].is_written && k < code->argument_count; k++)
            if (k != i && overlap(&call->places[i].view, &call->places[k].view)) return false;
    }
    for (int i = code->argument_count; cotangents && i < code->count; i++) {
        if (!code->operands[i].is_differentiated) continue;
        PyObject *cotangent = PyTuple_GetItem(cotangents, i - code->argument_count);
        if (!cotangent || !bind_input(call, code->count + i, cotangent)) return false;
    }
    return true;
}

/* Leaves a new array in the place's view, unless it is for a number. */
static bool make_output(Call *call, int position) {
    const Operand *operand = operand_at(call, position);
    const gradc_tensor *tensor = operand->tensor;
    if (!tensor->rank) return true;
    PyObject *shape = PyTuple_New(tensor->rank);
    for (int axis = 0; shape && axis < tensor->rank; axis++) {
        int64_t size = axis || operand->length == NO_LENGTH ? tensor->shape[axis]
                                                            : call->places[operand->length].i32;
        /* The code itself refuses a negative length. */
        PyObject *number = PyLong_FromLongLong(size < 0 ? 0 : size);
        if (!number || PyTuple_SetItem(shape, axis, number) < 0) Py_CLEAR(shape);
    }
    if (!shape) return false;
    PyObject *array =
        PyObject_CallFunctionObjArgs(numpy.empty, shape, numpy.dtypes[tensor->type], NULL);
    Py_DECREF(shape);
    Py_buffer *view = &call->places[position].view;
    bool is_made = array && PyObject_GetBuffer(array, view, PyBUF_WRITABLE) == 0;
    call->addresses[position] = view->buf;
    Py_XDECREF(array);
    return is_made;
}

static bool is_output(const Code *code, int passes, int position) {
    if (position < code->count) return (passes & FORWARD) && position >= code->argument_count;
    position -= code->count;
    return (passes & BACKWARD) && position < code->argument_count &&
           code->operands[position].is_differentiated;
}

static PyObject *list_outputs(const Call *call, int passes) {
    PyObject *outputs = PyList_New(0);
    for (int i = call->code->argument_count; outputs && i < 2 * call->code->count; i++) {
        if (!is_output(call->code, passes, i)) continue;
        const Place *place = &call->places[i];
        PyObject *output = place->view.obj ? new_reference(place->view.obj)
                                           : number_in(place, operand_at(call, i)->tensor->type);
        if (!output || PyList_Append(outputs, output) < 0) Py_CLEAR(outputs);
        Py_XDECREF(output);
    }
    return outputs;
}

static int run_unlocked(const Call *call, int passes, char *memory) {
    const Code *code = call->code;
    void *workspace = memory + -(uintptr_t)memory % CACHE_LINE_BYTES;
    PyThreadState *thread = PyEval_SaveThread();
    int failure = passes & FORWARD ? gradc_forward(code->code, workspace, call->addresses) : 0;
    if (!failure && (passes & BACKWARD))
        failure =
            gradc_backward(code->code, workspace, call->addresses, call->addresses + code->count);
    PyEval_RestoreThread(thread);
    return failure;
}

static PyObject *run_bound(Call *call, int passes) {
    Code *code = call->code;
    for (int i = code->argument_count; i < 2 * code->count; i++)
        if (is_output(code, passes, i) && !make_output(call, i)) return NULL;
    int failure;
    if (call->tape.obj) {
        failure = run_unlocked(call, passes, call->tape.buf);
    } else {
        char *memory = code->spare_workspace ? code->spare_workspace : malloc(tape_bytes(code));
        if (!memory) return PyErr_NoMemory();
        code->spare_workspace = NULL;
        failure = run_unlocked(call, passes, memory);
        free(code->spare_workspace);
        code->spare_workspace = memory;
    }
    return failure ? diagnostic_fields(gradc_explain_failure(code->code, failure))
                   : list_outputs(call, passes);
}

/* run(code, arguments[, cotangents[, tape, passes]]) gives a list of the results and then the
 * gradients; or the diagnostic of a failed check; or None if a value does not serve. */
PyObject *core_run(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *arguments, *cotangents = NULL, *tape = NULL;
    int passes = FORWARD | BACKWARD;
    if (!PyArg_ParseTuple(args, "OO|OOi", &capsule, &arguments, &cotangents, &tape, &passes))
        return NULL;
    if (!cotangents) passes = FORWARD;
    Call call = {.code = PyCapsule_GetPointer(capsule, code_capsule)};
    if (!call.code) return NULL;
    size_t count = (size_t)call.code->count * 2;
    call.places = PyMem_Malloc(count * (sizeof *call.places + sizeof *call.addresses));
    if (!call.places) return PyErr_NoMemory();
    call.addresses = (void **)(call.places + count);
    for (size_t i = 0; i < count; i++) {
        call.places[i] = (Place){0};
        call.addresses[i] = &call.places[i].f64;
    }

    PyObject *answer = NULL;
    if (!bind_inputs(&call, arguments, passes & BACKWARD ? cotangents : NULL)) {
        PyErr_Clear();
        answer = new_reference(Py_None);
    } else if (!tape || PyObject_GetBuffer(tape, &call.tape, PyBUF_WRITABLE) == 0) {
        answer = run_bound(&call, passes);
    }
    for (size_t i = 0; i < count; i++)
        if (call.places[i].view.obj) PyBuffer_Release(&call.places[i].view);
    if (call.tape.obj) PyBuffer_Release(&call.tape);
    PyMem_Free(call.places);
    return answer;
}

static bool add_leaves(PyObject *tree, PyObject *value, PyObject *leaves) {
    if (!PyDict_CheckExact(tree)) return PyList_Append(leaves, value) == 0;
    if (!PyDict_CheckExact(value) || PyDict_Size(value) != PyDict_Size(tree)) return false;
    PyObject *name, *branch;
    for (Py_ssize_t next = 0; PyDict_Next(tree, &next, &name, &branch);) {
        PyObject *field = PyDict_GetItem(value, name);
        if (!field || !add_leaves(branch, field, leaves)) return false;
    }
    return true;
}

/* leaves(trees, values) takes apart each value whose tree is a dict. Unless each is a plain dict
 * with just those keys, it gives (), which serves no code that takes a struct. */
PyObject *core_leaves(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *trees = PyTuple_GetItem(args, 0), *values = PyTuple_GetItem(args, 1);
    PyObject *leaves = trees && values ? PyList_New(0) : NULL;
    if (!leaves) return NULL;
    bool fits = PyTuple_Size(values) == PyTuple_Size(trees);
    for (Py_ssize_t i = 0; fits && i < PyTuple_Size(trees); i++)
        fits = add_leaves(PyTuple_GetItem(trees, i), PyTuple_GetItem(values, i), leaves);
    PyObject *answer = PyErr_Occurred() ? NULL : fits ? PyList_AsTuple(leaves) : PyTuple_New(0);
    Py_DECREF(leaves);
    return answer;
}
