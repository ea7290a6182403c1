#include "tuner/io/notes.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_NAMES = 200 }; /* KTT records some 60 hardware counters */

ktune_status kt_note(kt_strings *notes, kt_place place, kt_arena *arena, ktune_error *err,
                     const char *format, ...)
{
    ktune_error note;
    char message[sizeof note.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    kt_error_set(&note, KTUNE_OK, place, "note: %s", message);
    return kt_strings_add(notes, kt_arena_strdup(arena, note.message), arena, err);
}

ktune_status kt_leave_out(kt_strings *names, const char *name, kt_arena *arena, ktune_error *err)
{
    KT_TRY(KT_GOT(name, err));
    if (names->count > MAX_NAMES || kt_strings_have(names, name))
        return KTUNE_OK;
    return kt_strings_add(names, kt_arena_strdup(arena, names->count < MAX_NAMES ? name : "..."),
                          arena, err);
}

ktune_status kt_note_left_out(kt_strings *notes, const char *path, const kt_strings *names,
                              kt_arena *arena, ktune_error *err)
{
    kt_text note = {0};
    if (names->count == 0)
        return KTUNE_OK;
    kt_text_printf(&note, "%s: note: not carried over", path);
    for (size_t i = 0; i < names->count; i++)
        kt_text_printf(&note, "%s %s", i == 0 ? ":" : ",", names->items[i]);
    return kt_strings_add(notes, kt_text_finish(&note, arena), arena, err);
}
