/* The peers of a call from Python, in loops of C. measure.py builds and loads them. */
#include <stddef.h>
#include <stdint.h>

typedef int launch_call(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        void *stream, void **args, void **extra);

/* Gives the first failure, or 0. */
int launch_repeatedly(launch_call *launch, void *function, unsigned grid, unsigned block,
                      void **args, int count)
{
    int result = 0;
    for (int i = 0; i < count && result == 0; i++)
        result = launch(function, grid, 1, 1, block, 1, 1, 0, 0, args, 0);
    return result;
}

typedef int plan_call(void *plan, const int64_t *sizes, size_t size_count, void **args,
                      size_t arg_count, void *stream, void *err);

/* The same through ktune_plan_launch(), with three buffers. */
int launch_plan_repeatedly(plan_call *launch, void *plan, int64_t size, void **args, int count)
{
    int result = 0;
    for (int i = 0; i < count && result == 0; i++)
        result = launch(plan, &size, 1, args, 3, NULL, NULL);
    return result;
}
