/* The strategy and budget that a T1 file asks for. */
#ifndef KT_TUNER_CLI_FILE_SEARCH_H
#define KT_TUNER_CLI_FILE_SEARCH_H

#include "tuner/cli/flags.h"
#include "tuner/engine/session.h"

/* Take from the space what the flags leave open, and say so on stderr. */
void kt_file_search_apply(kt_session_options *options, const kt_space *space,
                          const kt_flags *flags);

#endif
