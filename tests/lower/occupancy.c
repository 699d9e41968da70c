/* First-fit placement: its answers against a plain search, and how its work grows. */
#include "lower/occupancy.h"
#include "base/map.h"
#include "support/test.h"

typedef struct {
    Interval life;
    int64_t offset, size;
} Placed;

static int64_t search_plainly(const Placed *placed, int count, Interval life, int64_t size) {
    int64_t offset = 0;
    for (int i = 0; i < count; i++) {
        Placed other = placed[i];
        if (other.life.last < life.first || other.life.first > life.last) continue;
        if (other.offset >= offset + size || other.offset + other.size <= offset) continue;
        offset = other.offset + other.size;
        i = -1;
    }
    return offset;
}

static int draw(uint64_t *seed, int below) {
    *seed = hash_mix(*seed, 1);
    return (int)((*seed >> 20) % (uint64_t)below);
}

static void finds_the_lowest_free_offset(Context *cx) {
    enum { COUNT = 120 };
    uint64_t seed = 7;
    for (int times = 1; times <= 70; times++) {
        Occupancy occupancy = new_occupancy(cx, times);
        Placed placed[COUNT];
        for (int i = 0; i < COUNT; i++) {
            int first = draw(&seed, times);
            Interval life = {first, first + draw(&seed, 1 + draw(&seed, times - first))};
            int64_t size = 1 + draw(&seed, 9);
            placed[i] = (Placed){life, lowest_free_offset(&occupancy, life, size), size};
            assert_int_equal(placed[i].offset, search_plainly(placed, i, life, size));
            occupy(&occupancy, life, placed[i].offset, size);
        }
    }
}

typedef enum { TO_THE_END, NESTED, SLIDING, PATTERN_COUNT } Pattern;

/* Each long-lived buffer is followed by a temporary. */
static int64_t searches_for(Context *cx, Pattern pattern, int count) {
    int end = 2 * count - 1;
    Occupancy occupancy = new_occupancy(cx, end + 1);
    for (int i = 0; i < count; i++) {
        int last = pattern == TO_THE_END ? end : pattern == NESTED ? end - i : i + count;
        Interval lives[] = {{i, last}, {i, i + 1}};
        for (int k = 0; k < 2; k++)
            occupy(&occupancy, lives[k], lowest_free_offset(&occupancy, lives[k], 4), 4);
    }
    return occupancy.searches;
}

static void work_grows_with_the_buffers_not_their_pairs(Context *cx) {
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        assert_in_range(searches_for(cx, pattern, 20000), 1, 16 * searches_for(cx, pattern, 2000));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(finds_the_lowest_free_offset),
                                       TEST(work_grows_with_the_buffers_not_their_pairs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
