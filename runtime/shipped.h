/* The database that the build embeds: the built-in spaces, and the winners shipped for them. */
#ifndef KT_RUNTIME_SHIPPED_H
#define KT_RUNTIME_SHIPPED_H

#include <stddef.h>

/* For kt_db_open_image(). */
extern const unsigned char kt_shipped_image[];
extern const size_t kt_shipped_size;

#endif
