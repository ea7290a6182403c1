/* The peer of a call from Python: cuLaunchKernel() in a loop of C. main.py builds and loads it. */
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
