/* The large spaces need a source, though nothing is compiled. */
extern "C" __global__ void nothing(float *)
{
}
