/* Reading the data files that a space names. */
#ifndef KT_TUNER_SPACE_DATA_H
#define KT_TUNER_SPACE_DATA_H

#include "base/space/data.h"
#include "tuner/io/npy.h"

/* Read a space from a file's document, to which this adds notes on its data files. */
ktune_status kt_space_read_with_data(kt_space **out, kt_node *document, kt_sources sources,
                                     kt_arena *arena, ktune_error *err);

/* Read one of the space's files. Fails if it is no longer what the space's revision stands for. */
ktune_status kt_data_load(kt_npy *out, const kt_space *space, const kt_data_file *file,
                          kt_arena *arena, ktune_error *err);

#endif
