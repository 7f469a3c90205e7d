// The twin of black_scholes.cuf.
#include "../harness.cuh"

__host__ __device__ inline double price(double stock, double strike, double years) {
    const double rate = 0.02, volatility = 0.3;
    double spread = volatility * sqrt(years);
    double d = (log(stock / strike) + (rate + 0.5 * volatility * volatility) * years) / spread;
    return 0.5 * (stock * erfc(-M_SQRT1_2 * d) -
                  strike * exp(-rate * years) * erfc(-M_SQRT1_2 * (d - spread)));
}

__global__ void black_scholes(double *__restrict__ prices, const double *__restrict__ stock,
                              const double *__restrict__ strike, const double *__restrict__ years,
                              int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        prices[i] = price(stock[i], strike[i], years[i]);
}

int main(int argc, char **argv) {
    const int threads = 256, n = problem_size(argc, argv, 1 << 23);
    std::vector<double> terms = random_numbers<double>(3 * n), prices(n, NAN), reference(n);
    for (double &term : terms)
        term = 0.5 + 4 * term;
    double *terms_d = to_device(terms), *prices_d = to_device(prices);
    while (timing())
        black_scholes<<<(n + threads - 1) / threads, threads>>>(prices_d, terms_d, terms_d + n,
                                                                terms_d + 2 * n, n);
    to_host(prices, prices_d);
    for (int i = 0; i < n; i++)
        reference[i] = price(terms[i], terms[n + i], terms[2 * n + i]);
    check(prices, reference, 1e-13);
}
