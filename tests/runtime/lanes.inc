/* Checks the pieces that move the N lanes of a vector V of E. */
{
    E numbers[N * N + 1], out[2 * N];
    V rows[N];
    for (int i = 0; i <= N * N; i++) numbers[i] = (E)(i * i % 1009 + 1);
    for (int i = 0; i < N; i++) rows[i] = PIECE(load)(numbers + 1 + i * N);

    for (int n = 1; n <= N; n++) {
        /* Exactly sized, for the address sanitizer. */
        E *exact = malloc((size_t)n * sizeof(E));
        PIECE(store_part)(exact, rows[0], n);
        V part = PIECE(load_part)(exact, n);
        free(exact);
        V chosen = PIECE(where)(PIECE(first_lanes)(n), PIECE(lane_numbers)(), PIECE(splat)(-1));
        V strided = PIECE(load_strided)(numbers + 2 * N, -2, n);
        for (int i = 0; i < N; i++) {
            assert(part[i] == (i < n ? numbers[1 + i] : 0));
            assert(chosen[i] == (E)(i < n ? i : -1));
            assert(strided[i] == (i < n ? numbers[2 * N - 2 * i] : 0));
        }

        PIECE(store)(out, PIECE(splat)(-1));
        PIECE(store_part)(out, rows[0], n);
        for (int i = 0; i < N; i++) assert(out[i] == (i < n ? numbers[1 + i] : -1));
        for (int i = 0; i < 2 * N; i++) out[i] = -1;
        PIECE(store_strided)(out, 2, rows[0], n);
        for (int i = 0; i < 2 * N; i++)
            assert(out[i] == (i % 2 == 0 && i / 2 < n ? numbers[1 + i / 2] : -1));
    }

#ifdef INTERLEAVES
    for (int stride = 2; stride <= 4; stride++) {
        E spread[4 * N] = {0};
        V gathered = PIECE(load_interleaved)(numbers + 1, stride);
        PIECE(store_interleaved)(spread, stride, gathered);
        for (int i = 0; i < 4 * N; i++)
            assert(spread[i] == (i % stride == 0 && i / stride < N ? numbers[1 + i] : 0));
    }
#endif

    V sums = PIECE(sum_each)(rows);
    for (int i = 0; i < N; i++) {
        E sum = 0;
        for (int j = 0; j < N; j++) sum += rows[i][j];
        assert(sums[i] == sum && PIECE(sum_lanes)(rows[i]) == sum);

        V marked = rows[0];
        marked[i] = 2000;
        assert(PIECE(max_lanes)(marked) == 2000 && PIECE(min_lanes)(-marked) == -2000);
        if ((E)0.5 != 0) {
            marked[i] = (E)atof("nan");
            assert(isnan((double)PIECE(max_lanes)(marked)));
            assert(isnan((double)PIECE(min_lanes)(marked)));
        }

        V kept = rows[i];
        rows[i][N - 1 - i] = 2000;
        for (int j = 0; j < N; j++) assert(PIECE(max_each)(rows)[j] == PIECE(max_lanes)(rows[j]));
        rows[i][N - 1 - i] = -2000;
        for (int j = 0; j < N; j++) assert(PIECE(min_each)(rows)[j] == PIECE(min_lanes)(rows[j]));
        if ((E)0.5 != 0) {
            rows[i][0] = (E)atof("nan");
            for (int j = 0; j < N; j++) assert(!isnan((double)PIECE(max_each)(rows)[j]) == (j != i));
        }
        rows[i] = kept;
    }

    PIECE(transpose)(rows);
    for (int i = 0; i < N * N; i++) assert(rows[i % N][i / N] == numbers[1 + i]);
}
#undef INTERLEAVES
#undef V
#undef E
#undef N
