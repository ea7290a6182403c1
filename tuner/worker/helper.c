#include "tuner/worker/helper.h"

#include "base/util/text.h"
#include "tuner/compile/compiler.h"
#include "tuner/worker/worker.h"

int kt_helper_main(int argc, char **argv)
{
    const char *role = argc == 1 || argc == 2 ? argv[argc - 1] : "";
    if (kt_streq(role, KT_WORKER_ROLE))
        return kt_worker_main();
    return kt_streq(role, KT_COMPILER_ROLE) ? kt_compiler_main() : -1;
}
