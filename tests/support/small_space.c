#include "tests/support/small_space.h"

#include <string.h>

const char *test_small_space(const char *changes)
{
    static const char *const sections[][2] = {
        {"name", "small"},
        {"source", "kernel.cu"},
        {"problem", "{n: [1Ki, 1Mi]}"},
        {"params", "{block: [32, 64]}"},
        {"args", "{x: {type: f32, count: n, role: in}, y: {type: f32, count: n, role: out}}"},
        {"launch", "{kernel: 'k<{block}>', grid: 1, block: block, args: [x, y]}"},
    };
    const char *text = test_format("\n%s\n", changes);
    for (size_t i = 0; i < KT_COUNT(sections); i++)
        if (!strstr(text, test_format("\n%s:", sections[i][0])))
            text = test_format("%s%s: %s\n", text, sections[i][0], sections[i][1]);
    return text + 1;
}
