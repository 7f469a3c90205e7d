// The kernels of matmul.cuf, transpose.cuf and tree_sum.cuf. Arrays are in Fortran's order.
#define TILE 32
#define ROWS 8
#define THREADS 256

kernel void matmul(global float *restrict c, global const float *restrict a,
                   global const float *restrict b, int n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int i = get_group_id(0) * TILE + x, j = get_group_id(1) * TILE + y;
    float total = 0;
    for (int first = 0; first < n; first += TILE) {
        a_tile[y][x] = a[i + (first + y) * n];
        b_tile[y][x] = b[first + x + j * n];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            total += a_tile[k][x] * b_tile[y][k];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[i + j * n] = total;
}

kernel void transpose(global float *restrict a, global const float *restrict b,
                      global const float *restrict unused, int n) {
    local float held[TILE][TILE + 1];
    int tx = get_local_id(0), ty = get_local_id(1);
    int x = get_group_id(0) * TILE, y = get_group_id(1) * TILE;
    for (int j = 0; j < TILE; j += ROWS)
        held[ty + j][tx] = b[x + tx + (y + ty + j) * n];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < TILE; j += ROWS)
        a[y + tx + (x + ty + j) * n] = held[tx][ty + j];
}

kernel void tree_sum(global float *restrict sums, global const float *restrict a,
                     global const float *restrict unused, int n) {
    local float partial[THREADS];
    int t = get_local_id(0), i = get_global_id(0);
    partial[t] = 0;
    if (i < n)
        partial[t] = a[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        if (t < reach)
            partial[t] += partial[t + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0)
        sums[get_group_id(0)] = partial[0];
}
