/* The pieces of runtime/c that a generated file uses, each made for one element type and one
 * number of lanes. One lane is a plain C scalar; more make a GCC vector.
 *
 * Each elementwise op is a piece under its name in graph/ops.h, with one exception: an op with a
 * `c_operator` is a piece only where that operator would be wrong (integer add, sub, mul and neg,
 * which wrap). An op's vector forms are for floats and i32. A vector condition is a mask, all ones
 * or all zeros, in the signed integer vector whose elements are as wide as the values'. Besides:
 *
 *   where(mask, a, b)                       vectors only
 *   splat(x)                                likewise for the rest of this group
 *   load(p), store(p, v)                    at any element-aligned address
 *   load_part(p, n), store_part(p, v, n)    the first n lanes, n a literal above 0; others load 0
 *   load_masked, store_masked               the same in one instruction, for AVX-512's floats
 *   load_strided(p, stride, n), store_strided(p, stride, v, n)
 *   load_interleaved(p, stride)             whole vectors of AVX-512's floats, by a stride up to 4
 *   store_interleaved(p, stride, v)
 *   gather(p, first, offsets, n)            lane i is p[first + offsets[i]]
 *   scatter(p, first, offsets, n, v)        and scatter_add; lane by lane, in order
 *   from_u8(bytes), low_u8(v)               between i32 and bytes; likewise for i8
 *   first_lanes(n)                          the mask of the first n lanes
 *   lane_numbers()                          0, 1, 2, ...
 *   sum_lanes(v), max_lanes(v), min_lanes(v)
 *   sum_each(rows), max_each, min_each      lane i reduces rows[i], of `lanes` vectors
 *   transpose(rows)                         in place, on such an array
 *   zip_low(a, b), zip_high(a, b)           their lanes in turn, from one half of each 16 bytes
 *   sum_pairs(zip_low(a, b), zip_high(a, b))    a + b
 *   splat_pair(p)                           p[0], p[1], p[0], ...; for x86's wide floats
 *   corner(is_lower, is_right, upper, lower)    each lane picks from two pairs; for x86's wide f32
 *
 *   sincos(x, &sine, &cosine)               scalars and vectors
 *   to_i8, to_u8, to_i16, to_i32, to_i64    from a float scalar: saturating, and NaN gives 0
 *   infinity(), not_a_number()              scalars
 *   thread_number()                         OpenMP's, or 0
 *   memcpy, memmove, memset                 of any type; asking is what declares them
 *   host_matmul                             for libtcc: see host/symbols.h
 */
#ifndef GRADC_EMIT_RUNTIME_H
#define GRADC_EMIT_RUNTIME_H

#include "base/type.h"
#include "target/target.h"

typedef struct Runtime Runtime;

Runtime *new_runtime(Context *cx, const Target *target);

/* For one of a target's variants. It shares the pieces that `outer` has by now, so that must be
 * given no more. */
Runtime *new_variant_runtime(Runtime *outer, const Target *variant);

/* "float" or "f32x8"; of any element type. */
const char *runtime_type(Runtime *runtime, DType dtype, int lanes);

/* The function to call, such as "exp_f32x8" or libm's "expf". Every op has every form that the
 * comment above allows: one with no vector code of its own goes lane by lane. */
const char *runtime_function(Runtime *runtime, const char *piece, DType dtype, int lanes);

/* The file has register tiles that combine terms, for which the C compiler is then tuned. */
void note_tiles(Runtime *runtime);

/* What was asked for and what that needs, in order of use, after the #include lines (or, for
 * libtcc, the declarations in their place) and the pragmas that the target needs. */
const char *runtime_text(Runtime *runtime, const Target *asked_for);
/* Only the pieces, as a variant needs. */
const char *pieces_text(Runtime *runtime);

/* Ends Clang's pragmas. GCC's end with those of emit/requirements.h, which come first. */
const char *runtime_closing_text(Runtime *runtime);

#endif
