// The twin of private_array.cuf.
#include "../cases.cuh"

constexpr int species = 5;

__global__ void fractions(Output r, Input q, int cells) {
    int i = x_index();
    if (i >= cells)
        return;
    double w[species], total = 0;
    for (int s = 0; s < species; s++) {
        w[s] = q[i + cells * s] * q[i + cells * s] + 1;
        total += w[s];
    }
    for (int s = 0; s < species; s++)
        r[i + cells * s] = w[s] / total;
}

int main(int argc, char **argv) {
    const int cells = start(argc, argv).n / species;
    double *q = filled(cells * species, 1), *r = filled(cells * species, 0);

    while (repeating("private_array"))
        fractions<<<blocks(cells), threads>>>(r, q, cells);
    report_array(r, cells * species);
}
