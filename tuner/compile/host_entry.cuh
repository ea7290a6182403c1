/*
 * What the entries of a host library are made of. nvcc reads this before the user's source, so that
 * no macro of that reaches it. It must be valid as C++11.
 */
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <exception>
#include <type_traits>

#define KTUNE_EXPORT extern "C" __attribute__((visibility("default")))

namespace ktune_host
{

/* As kt_host_call in gpu/launch.h. */
struct Call {
    void **parameters;
    cudaStream_t stream;
    char failure[512];
};

/* Arguments. */

template <typename T>
T load(const void *bytes)
{
    alignas(T) char copy[sizeof(T)];
    std::memcpy(copy, bytes, sizeof(T));
    return *reinterpret_cast<T *>(copy);
}

/* A buffer, as a pointer of whichever type the function takes. */
struct Pointer {
    const void *bytes;

    template <typename T>
    operator T *() const
    {
        return load<T *>(bytes);
    }
};

/* The same for a struct, a descriptor, or a scalar whose type C++ itself lacks. */
template <size_t SIZE>
struct Object {
    const void *bytes;

    template <typename T>
    operator T() const
    {
        static_assert(sizeof(T) == SIZE, "an arg of the space has another size than its parameter");
        return load<T>(bytes);
    }
};

/* Results. `(call, Status())` is a Status whatever the call returns, void included. */

struct Status {
    long long code;
    bool is_false;
};

template <typename T>
typename std::enable_if<std::is_integral<T>::value || std::is_enum<T>::value, Status>::type operator,(
    T result, Status)
{
    const long long code = static_cast<long long>(result);
    return std::is_same<T, bool>::value ? Status{0, code == 0} : Status{code, false};
}

/*
 * Launchers often exit or abort at a CUDA error, and a capture that they are not made for causes
 * such errors. So the linker sends those calls here, where they end only the call.
 */

static thread_local Call *running;
static thread_local std::jmp_buf escape;

template <typename... Values>
void fail(Call *call, const char *format, Values... values)
{
    std::snprintf(call->failure, sizeof call->failure, format, values...);
}

template <typename... Values>
void leave_call(const char *format, Values... values)
{
    if (running) {
        fail(running, format, values...);
        std::longjmp(escape, 1);
    }
}

template <typename Function>
void check(Call *call, Function function)
{
    try {
        cudaGetLastError(); /* an earlier call's */
        const Status status = function();
        if (status.code != 0)
            fail(call, "returned the status %lld", status.code);
        else if (status.is_false)
            fail(call, "returned %s", "false");
        else if (const cudaError_t error = cudaGetLastError())
            fail(call, "caused %s: %s", cudaGetErrorName(error), cudaGetErrorString(error));
    } catch (const std::exception &exception) {
        fail(call, "threw an exception: %s", exception.what());
    } catch (...) {
        fail(call, "threw %s", "an exception");
    }
}

template <typename Function>
void run(Call *call, Function function)
{
    running = call;
    if (setjmp(escape) == 0)
        check(call, function);
    running = nullptr;
}

/* The entry of a kernel step gives the kernel's CUfunction, in its one parameter. */
inline Status find_kernel(Call *call, const void *kernel)
{
    return cudaGetFuncBySymbol(static_cast<cudaFunction_t *>(call->parameters[0]), kernel),
           Status();
}

} // namespace ktune_host

extern "C" {

[[noreturn]] void __real_exit(int status);
[[noreturn]] void __real_abort();
[[noreturn]] void __real___assert_fail(const char *condition, const char *file, unsigned line,
                                       const char *function);

void __wrap_exit(int status)
{
    ktune_host::leave_call("called exit(%d)", status);
    __real_exit(status);
}

void __wrap_abort()
{
    ktune_host::leave_call("called %s", "abort()");
    __real_abort();
}

void __wrap___assert_fail(const char *condition, const char *file, unsigned line,
                          const char *function)
{
    ktune_host::leave_call("failed the assertion `%s` at %s:%u", condition, file, line);
    __real___assert_fail(condition, file, line, function);
}
}
