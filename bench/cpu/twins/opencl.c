// Runs a kernel of barriers.cl on PoCL, and prints what harness.cuf prints.
// Usage: opencl SOURCE KERNEL SIZE
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WARM_UPS = 10, SAMPLES = 31, TILE = 32, ROWS = 8, THREADS = 256, MOST_PLATFORMS = 16 };

// Each kernel takes its output, two inputs and the size.
typedef struct Problem {
    size_t inputs, outputs, global[2], local[2];
    double (*reference)(const float *a, const float *b, size_t n, size_t index);
    double tolerance;
} Problem;

static void require(int holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", what);
    exit(EXIT_FAILURE);
}

#define CALL(call) require((call) == CL_SUCCESS, #call)

static double product(const float *a, const float *b, size_t n, size_t index) {
    double total = 0;
    for (size_t k = 0; k < n; k++)
        total += (double)a[(index % n) + (k * n)] * b[k + (index / n * n)];
    return total;
}

static double transposed(const float *a, const float *b, size_t n, size_t index) {
    (void)b;
    return a[(index / n) + (index % n * n)];
}

static double block_sum(const float *a, const float *b, size_t n, size_t index) {
    (void)b;
    double total = 0;
    for (size_t i = index * THREADS; i < n && i < (index + 1) * THREADS; i++)
        total += a[i];
    return total;
}

static Problem problem_of(const char *name, size_t n) {
    if (strcmp(name, "matmul") == 0)
        return (Problem){n * n, n * n, {n, n}, {TILE, TILE}, product, 1e-5};
    if (strcmp(name, "transpose") == 0)
        return (Problem){n * n, n * n, {n, n / TILE * ROWS}, {TILE, ROWS}, transposed, 0};
    size_t blocks = (n + THREADS - 1) / THREADS;
    return (Problem){n, blocks, {blocks * THREADS, 1}, {THREADS, 1}, block_sum, 1e-6};
}

static cl_device_id find_pocl(void) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count;
    cl_device_id device = NULL;
    CALL(clGetPlatformIDs(MOST_PLATFORMS, platforms, &count));
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++) {
        char name[256];
        CALL(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if (strstr(name, "Portable Computing Language"))
            CALL(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    }
    require(device != NULL, "finding PoCL");
    return device;
}

static cl_kernel build_kernel(cl_context context, const char *path, const char *name) {
    static char text[1 << 16];
    FILE *file = fopen(path, "r");
    require(file && fread(text, 1, sizeof text - 1, file), path);
    fclose(file);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
    CALL(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    return clCreateKernel(program, name, NULL);
}

// PoCL's own clock leaves out the time that it takes to queue a launch.
static double time_launch(cl_command_queue queue, cl_kernel kernel, const Problem *problem) {
    cl_event event;
    cl_ulong start, end;
    CALL(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, problem->global, problem->local, 0, NULL,
                                &event));
    CALL(clFinish(queue));
    CALL(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CALL(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    clReleaseEvent(event);
    return (double)(end - start) / 1e6;
}

int main(int count, char **words) {
    require(count == 4, "usage: opencl SOURCE KERNEL SIZE");
    int n = (int)strtol(words[3], NULL, 10);
    Problem problem = problem_of(words[2], n);
    cl_device_id device = find_pocl();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, properties, NULL);
    cl_kernel kernel = build_kernel(context, words[1], words[2]);

    float *arrays[3];
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++) {
        size_t length = i ? problem.inputs : problem.outputs;
        require((arrays[i] = malloc(length * sizeof(float))) != NULL, "allocating");
        for (size_t k = 0; k < length; k++)
            arrays[i][k] = i ? (float)drand48() : NAN;
        buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                    length * sizeof(float), arrays[i], NULL);
        CALL(clSetKernelArg(kernel, i, sizeof(cl_mem), (const void *)&buffers[i]));
    }
    CALL(clSetKernelArg(kernel, 3, sizeof n, &n));

    cl_uint threads;
    CALL(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof threads, &threads, NULL));
    printf("device PoCL (%u threads)\n", threads);
    for (int i = -WARM_UPS; i < SAMPLES; i++) {
        double milliseconds = time_launch(queue, kernel, &problem);
        if (i >= 0)
            printf("ms %f\n", milliseconds);
    }

    CALL(clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, problem.outputs * sizeof(float),
                             arrays[0], 0, NULL, NULL));
    for (size_t k = 0; k < problem.outputs; k++) {
        double wanted = problem.reference(arrays[1], arrays[2], n, k);
        require(fabs(arrays[0][k] - wanted) <= problem.tolerance * wanted, "the result's check");
    }
    puts("PASS");
    for (int i = 0; i < 3; i++)
        free(arrays[i]);
    return 0;
}
