/* All that an application waits for before its first sum, once it has a context and its data. */
#include "bench/launch/bench.h"

#include <link.h>
#include <string.h>

#include "base/util/clock.h"

enum { COUNT = 1 << 20 };

static int is_nvrtc(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "libnvrtc") != NULL;
}

static ktune_status first_sum(ktune_handle **handle, const char *db_path, float *ones,
                              ktune_error *err)
{
    ktune_db *db;
    KT_TRY(ktune_open(&db, db_path, err));
    const ktune_status status = ktune_handle_open(handle, db, err);
    ktune_close(db);
    KT_TRY(status);
    KT_TRY(ktune_reduce(*handle, ones + COUNT, KTUNE_F32, ones, KTUNE_F32, COUNT, KTUNE_SUM, NULL,
                        err));
    return KT_CUDA(err, cuStreamSynchronize, NULL);
}

ktune_status measure_first_call(first_call *out, const char *db_path, ktune_error *err)
{
    float *ones;
    ktune_handle *handle = NULL;
    KT_TRY(make_ones(&ones, COUNT, err));
    const double start = kt_now();
    const ktune_status status = first_sum(&handle, db_path, ones, err);
    out->ms = 1e3 * (kt_now() - start);
    out->has_loaded_nvrtc = dl_iterate_phdr(is_nvrtc, NULL) != 0;
    ktune_handle_close(handle);
    KT_TRY(status);
    return check_sum(ones + COUNT, COUNT, NULL, err);
}
