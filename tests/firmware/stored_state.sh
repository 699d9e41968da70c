# What firmware keeps between calls: gradients that add up, and weights that it saves.
. "$(dirname "$0")/../support/test.sh"

strict=(-std=c99 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Werror)

test_backward_add_adds_what_backward_writes() {
    cat >m.gd <<'END'
struct Link { gain: f64, tilt: f64[2] }
struct Net { w: f64[20, 30], k: f64[3, 1, 3], rows: f64[12, 9], links: Link[3], a: f64, unused: f64[2] }
export fn f(param net: Net, param s: f64, x: f64[30], pick: i32) -> f64 {
    h = tanh(x @ net.w.T) * net.a + sum(net.w[pick])
    total = sum(conv1d(h[None], net.k) ^ 2) * s
    for row in net.rows { total = sin(total + dot(row, row)) }
    for link in net.links { if link.gain > 0 { total += link.gain * sum(link.tilt) } }
    return total
}
export fn g(n: i32, param v: f64[n, 2]) -> f64 {
    total = 0
    for i in range(n) { total += v[i, 0] * v[i, 1] }
    return total
}
END
    cat >main.c <<'END'
#include "m.h"
#include <assert.h>
#include <math.h>
#include <stdio.h>
enum { COUNT = sizeof(m_Net) / sizeof(double) };
static union { m_Net net; double all[COUNT]; } at, once, sum;
static m_f_tape tape;
int main(void) {
    double x[30], y, d_s = 9;
    for (int i = 0; i < COUNT; i++) at.all[i] = cos(i * i) / 4, once.all[i] = NAN;
    for (int i = 0; i < 30; i++) x[i] = sin(i);
    assert(!m_f_forward(&tape, &at.net, 0.5, x, 3, &y));
    assert(!m_f_backward(&tape, &at.net, 0.5, x, 3, 1, &once.net, &d_s));
    for (int i = 0; i < COUNT; i++) printf("%.9f\n", once.all[i] + 100);
#ifdef ADDS
    double sum_s = 7;
    for (int i = 0; i < COUNT; i++) sum.all[i] = i;
    assert(!m_f_backward_add(&tape, &at.net, 0.5, x, 3, 1, &sum.net, &sum_s));
    assert(!m_f_backward_add(&tape, &at.net, 0.5, x, 3, 2, &sum.net, &sum_s));
    assert(m_f_forward(&tape, &at.net, 0.5, x, 20, &y) == M_RANGE_ERROR);
    assert(m_f_backward_add(&tape, &at.net, 0.5, x, 20, 1, &sum.net, &sum_s) == M_RANGE_ERROR);
    assert(m_f_backward(&tape, &at.net, 0.5, x, 20, 1, &sum.net, &sum_s) == M_RANGE_ERROR);
    for (int i = 0; i < COUNT; i++) assert(fabs(sum.all[i] - i - 3 * once.all[i]) < 1e-10);
    assert(fabs(sum_s - 7 - 3 * d_s) < 1e-10);

    m_g_tape rows;
    double v[] = {1, 2, 3, 4}, d_v[] = {9, 9, 9, 9, 9};
    assert(!m_g_forward(&rows, 2, v, &y) && !m_g_backward(&rows, 2, v, 1, d_v));
    assert(!m_g_backward_add(&rows, 2, v, 1, d_v));
    assert(d_v[0] == 4 && d_v[1] == 2 && d_v[2] == 8 && d_v[3] == 6 && d_v[4] == 9);
#endif
    return sum.all[0] != sum.all[0];
}
END
    gradc build m.gd
    lacks m.h backward_add
    $CC main.c m.c -lm -o plain
    ./plain >expected
    for target in portable mcu native; do
        gradc build m.gd --accumulate --target $target 2>/dev/null
        $CC "${strict[@]}" -c m.c
        $CC -DADDS main.c m.o -lm -o adds
        ./adds >got
        paste got expected | awk '!(($1 - $2) ^ 2 < 1e-16) { exit 1 }'
    done
}

test_accumulating_needs_no_copy_of_a_gradient() {
    cat >m.gd <<'END'
struct Net { k: f32[64, 32, 3], a: f32[128, 128], b: f32[128, 128], table: f32[500, 128] }
export fn f(param net: Net, x: f32[32, 4], word: i32) -> f32 {
    h = reshape(relu(conv1d(x, net.k)), [128]) + net.table[word]
    return sum(tanh(tanh(tanh(h @ net.a) @ net.b.T) @ net.a))
}
END
    gradc build m.gd --accumulate --target mcu
    [ "$(awk '$2 == "m_f_backward" { print $3 }' m.h)" -lt 8192 ] || fail "$(head -n 12 m.h)"
}

test_accumulate_without_param_is_warned_of() {
    echo 'export fn f(x: f32) -> f32 = x' >m.gd
    exits 0 gradc build m.gd --accumulate
    contains stderr "warning: --accumulate adds nothing"
}

# layout_of FIELDS [FLAG...]
layout_of() {
    echo "struct Link { mass: f64 }; struct Net { $1 }; export fn f(net: Net) = 1.0" | tr ';' '\n' >m.gd
    gradc build m.gd "${@:2}"
    awk '$2 == "M_NET_LAYOUT" { print $3 }' m.h
}

test_the_layout_hash_follows_the_fields_alone() {
    # FNV-1a of "w:f32[3,2];links:{mass:f64;}[7];". Devices store it, so it must never change.
    equals <(layout_of 'w: f32[3, 2], links: Link[7]') 0xE5DBDB3Bu
    equals <(layout_of 'w: f32[1 + 2, 2], links: Link[7]' --target avx2) 0xE5DBDB3Bu
    for fields in 'w: f32[3, 2], links: Link[7]' 'v: f32[3, 2], links: Link[7]' \
        'w: i32[3, 2], links: Link[7]' 'w: f32[2, 3], links: Link[7]' \
        'w: f32[3, 2], links: Link[6]' 'links: Link[7], w: f32[3, 2]'; do
        layout_of "$fields"
    done | sort -u >hashes
    [ "$(wc -l <hashes)" = 6 ]
}

test_new_names_give_way_to_the_models() {
    cat >m.gd <<'END'
const NET_LAYOUT = 3
struct Net { M_PAIR_LAYOUT: f32 }
struct Pair { a: f32 }
export fn f(param net: Net, pair: Pair) -> f32 = net.M_PAIR_LAYOUT * pair.a
export fn f_backward_add(x: f32) -> f32 = x
END
    gradc build m.gd --accumulate
    contains m.h "#define M_NET_LAYOUT 3"
    contains m.h "#define M_NET_LAYOUT_ 0x"
    contains m.h "float M_PAIR_LAYOUT;"
    contains m.h "#define M_PAIR_LAYOUT_ 0x"
    contains m.h "int m_f_backward_add(m_f_backward_add_workspace"
    contains m.h "int m_f_backward_add_(m_f_tape"
    $CC "${strict[@]}" -c m.c
}

test_a_saved_struct_is_read_back() {
    cat >m.gd <<'END'
const N
struct Link { on: bool, mass: f64, q: i16[3] }
struct Net { tag: i8, links: Link[2], w: f32[N] }
export fn f(net: Net, x: f32[N]) -> f64[4] {
    last = net.links[1]
    return [f64(net.tag), where(last.on, last.mass, 0), f64(last.q[2]), f64(dot(net.w, x))]
}
export fn g(n: i32, links: Link[n]) -> f64 {
    total = 0
    for i in range(n) { total += links[i].mass }
    return total
}
END
    gradc build m.gd -D N=3
    cat >save.c <<'END'
#include "m.h"
#include <stdio.h>
int main(int count, char **words) {
    static const m_Net net = {-5, {{0, 1.5, {1, 2, 3}}, {1, 2.25, {4, 5, -6}}}, {1, 2, 3}};
    (void)words;
    return count > 1 ? !fwrite(net.links, sizeof net.links, 1, stdout)
                     : !fwrite(&net, sizeof net, 1, stdout);
}
END
    $CC save.c -o save
    ./save >net.bin
    ./save links >links.bin
    run() { gradc run m.gd --jit tcc --json "$@" | tr -d ' \n'; echo; }
    equals <(run f net=net.bin 'x=[1, 10, 100]') '{"out":[-5.0,2.25,-6.0,321.0]}'
    equals <(run f net.tag=8 net=net.bin 'x=[1, 0, 0]') '{"out":[8.0,2.25,-6.0,1.0]}'
    equals <(run f net.tag=0 net.w=[1] net.links=links.bin x=[1]) '{"out":[0.0,2.25,-6.0,1.0]}'
    equals <(run g links=links.bin -D N=1) '{"out":3.75}'
    exits 1 gradc run m.gd f net=links.bin 'x=[1, 2, 3]'
    contains stderr "'links.bin' has 48 bytes, but input 'net' is Net, which in C takes 72"
    head -c 50 net.bin >cut.bin
    exits 1 gradc run m.gd g links=cut.bin -D N=1
    contains stderr "takes 24 for each row"
    exits 1 gradc run m.gd g links=net.bin -D N=1
    contains stderr "has 251 for the bool links.on[0]"
}

run_tests "$@"
