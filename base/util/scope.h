/* Local variables that are released when their scope ends, so that KT_TRY may leave it early. */
#ifndef KT_BASE_UTIL_SCOPE_H
#define KT_BASE_UTIL_SCOPE_H

/* `KT_SCOPED(kt_arena) scratch = {0};` ends with kt_arena_free(&scratch). Always initialise it. */
#define KT_SCOPED(type) __attribute__((cleanup(type##_free))) type

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses

/* `KT_SCOPED_HANDLE(kt_db) db = NULL;` ends with kt_db_close(db), which must accept NULL. */
#define KT_SCOPED_HANDLE(type) __attribute__((cleanup(type##_close_scoped))) type *

/* For the header of each type that is used so. */
#define KT_DECLARE_SCOPED_HANDLE(type)                                                             \
    static inline void type##_close_scoped(type *const *handle)                                    \
    {                                                                                              \
        type##_close(*handle);                                                                     \
    }

// NOLINTEND(bugprone-macro-parentheses)

#endif
