/* TFLite bytes in, a .gd model and its weights out, through the ONNX importer's writer. */
#ifndef GRADC_TFLITE_IMPORT_H
#define GRADC_TFLITE_IMPORT_H

#include "onnx/import.h"

bool is_tflite(Bytes bytes);

/* Fails with a list of everything in the model that it cannot translate faithfully. The patterns
 * to train match the names of layers. */
ImportedModel import_tflite(Context *cx, Bytes bytes, const ImportOptions *options);

#endif
