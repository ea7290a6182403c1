/* T1 files as spaces. */
#include <string.h>

#include "base/space/recipe.h"
#include "tests/support/fake_gpu.h"
#include "tuner/domain/domain.h"
#include "tuner/space/load.h"

/* In these texts ` stands for a double quote. */
#define PARAM(name, values) "{`Name`: `" name "`, `Type`: `int`, `Values`: `" values "`}"
#define VECTOR(name, rest) "{`Name`: `" name "`, `Type`: `float`, `MemoryType`: `Vector`, " rest "}"
#define OUTPUT VECTOR("y", "`Size`: 8")
#define ONE_BLOCK "`GlobalSize`: {`X`: 1}, `LocalSize`: {`X`: 1}"

typedef struct t1_file {
    const char *params;
    const char *conditions;
    const char *launch;
    const char *arguments;
    const char *source;
    const char *search; /* members of the top level, each with its comma */
} t1_file;

static kt_strings notes;

static const char *write_t1(t1_file file)
{
    char *text = (char *)test_format(
        "{%s`ConfigurationSpace`: {\n`TuningParameters`: [%s],\n`Conditions`: [%s]},\n"
        "`KernelSpecification`: {`Language`: `CUDA`, `KernelName`: `k`, `KernelFile`: `k.cu`,\n"
        "%s,\n`Arguments`: [%s]}}",
        file.search ? file.search : "", file.params ? file.params : PARAM("p", "[4]"),
        file.conditions ? file.conditions : "", file.launch ? file.launch : ONE_BLOCK,
        file.arguments ? file.arguments : OUTPUT);
    for (char *quote = text; (quote = strchr(quote, '`'));)
        *quote = '"';
    test_write("k.cu", file.source ? file.source : "");
    return test_write("t1.json", text);
}

static ktune_status try_load(kt_space **out, t1_file file)
{
    return kt_space_load_file(out, &notes, write_t1(file), (kt_memory_files){0}, false, &test_arena,
                              &test_err);
}

static const kt_space *load(t1_file file)
{
    kt_space *space;
    assert_ok(try_load(&space, file));
    return space;
}

static const char *join(const kt_strings *list)
{
    const char *all = "";
    for (size_t i = 0; i < list->count; i++)
        all = test_format("%s%s;", all, list->items[i]);
    return all;
}

static kt_point first_point(const kt_space *space)
{
    kt_point point = test_point(space, "", NULL);
    kt_choices_to_point(&point, space, (kt_choice[KT_MAX_PARAMS]){0});
    return point;
}

static kt_recipe first_recipe(const kt_space *space)
{
    const kt_point point = first_point(space);
    kt_recipe recipe;
    assert_ok(kt_recipe_make(&recipe, space, &space->launch, &point, &test_arena, &test_err));
    return recipe;
}

static void values_are_what_python_gives(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[1, 2, 4,]", "1 2 4 "},
        {"range(3)", "0 1 2 "},
        {"list(range(32, 64+1, 16))", "32 48 64 "},
        {"list(range(3, -1, -2))", "3 1 "},
        {"[1] + [2 * i for i in range(1, 4)]", "1 2 4 6 "},
        {"[1, 2] + [2**i for i in range(3)]", "1 2 4 "},
        {"[i for i in range(10) if i % 3 == 0 if i]", "3 6 9 "},
        {"[10*a + b for a in (1, 2) for b in range(a)]", "10 20 21 "},
        {"[fork if fork > 1 else -7 // 2 for fork in [1, 2]]", "-4 2 "},
        {"list(i / 2 for i in [1, 4])", "0.5 2.0 "},
        {"['a, b', 'for', '+']", "a, b for + "},
        {"[True, False]", "true false "},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_values *values =
            &load((t1_file){.params = test_format(PARAM("p", "%s"), cases[i][0])})
                 ->params[0]
                 .values;
        const char *found = "";
        for (size_t j = 0; j < values->count; j++)
            found = test_format("%s%s ", found,
                                kt_value_format(&values->items[j], &(kt_value_text){0}));
        assert_string_equal(found, cases[i][1]);
    }
}

static void launches_follow_the_tuner_that_the_file_is_for(void **state)
{
    (void)state;
    static const char sizes[] = PARAM("block_size_x", "[16]") "," PARAM("tile", "[3]");
    static const struct {
        const char *params, *launch, *grid_and_block;
    } cases[] = {
        {sizes, "`ProblemSize`: 100, `GlobalSize`: {`X`: `7777`}", "7 1 1, 16 1 1"},
        {sizes, "`ProblemSize`: [100, 5], `GridDivX`: []", "7 5 1, 16 1 1"},
        {sizes, "`ProblemSize`: [100], `GridDivX`: [`block_size_x`, `tile`]", "3 1 1, 16 1 1"},
        {sizes, "`ProblemSize`: [100], `GridDivX`: [`tile`]", "34 1 1, 16 1 1"},
        {sizes, "`ProblemSize`: [100], `GridDivX`: [`block_size_x / tile`]", "20 1 1, 16 1 1"},
        {sizes, "`ProblemSize`: [`tile + 29`, 2]", "2 2 1, 16 1 1"},
        {NULL, "`ProblemSize`: 9", "9 1 1, 256 1 1"},
        {NULL, "`ProblemSize`: 9, `LocalSize`: {`X`: 256}", "9 1 1, 256 1 1"},
        {NULL, "`ProblemSize`: [1001], `LocalSize`: {`X`: `p`}", "251 1 1, 4 1 1"},
        {NULL, "`ProblemSize`: [64, 7], `LocalSize`: {`X`: `p + 4`, `Y`: 2}", "8 4 1, 8 2 1"},
        {NULL, "`ProblemSize`: 64, `LocalSize`: {`X`: `p`}, `GridDivX`: [`2`]", "32 1 1, 4 1 1"},
        {sizes, "`ProblemSize`: [32, 9], `LocalSize`: {`X`: 1, `Y`: `tile`}", "2 3 1, 16 3 1"},
        {PARAM("p", "['2*4', 3]"), "`ProblemSize`: 64, `GridDivX`: [`p`]", "8 1 1, 256 1 1"},
        {NULL, "`GlobalSize`: {`X`: `64 // p`, `Z`: 2}, `LocalSize`: {`X`: `p`}", "16 1 2, 4 1 1"},
        {NULL,
         "`GlobalSizeType`: `OpenCL`, `GlobalSize`: {`X`: `15`, `Y`: `6`},"
         "`LocalSize`: {`X`: `p`, `Y`: `2`}",
         "3 3 1, 4 2 1"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_launch *l =
            first_recipe(load((t1_file){.params = cases[i].params, .launch = cases[i].launch}))
                .launches;
        assert_string_equal(test_format("%u %u %u, %u %u %u", l->grid[0], l->grid[1], l->grid[2],
                                        l->block[0], l->block[1], l->block[2]),
                            cases[i].grid_and_block);
    }
}

static void a_kernel_gets_the_macros_that_it_is_used_to(void **state)
{
    (void)state;
    kt_program program = first_recipe(load((t1_file){.launch = "`ProblemSize`: 9"})).program;
    assert_string_equal(join(&program.macros),
                        "p 4;block_size_x 256;grid_size_x 9;block_size_y 1;grid_size_y 1;"
                        "block_size_z 1;grid_size_z 1;kernel_tuner 1;");
    program =
        first_recipe(load((t1_file){.launch = ONE_BLOCK ", `KernelTypeNames`: [`float`, `p`],"
                                                        "`CompilerOptions`: [``, `-O3`, `-DX`]"}))
            .program;
    assert_string_equal(join(&program.macros), "p 4;");
    assert_string_equal(join(&program.options), "-DX;");
    assert_string_equal(join(&program.kernels), "k<float, 4>;");
    assert_contains(join(&notes), "no option -O3");
}

static void arguments_keep_their_sizes_roles_and_places(void **state)
{
    (void)state;
    test_write("x.bin", "12345678");
    const kt_space *space = load((t1_file){
        .params = PARAM("p", "[4, 9, 2]"),
        .launch = "`ProblemSize`: [10, 20], `SharedMemory`: 6, `Stream`: null",
        .arguments =
            "{`Type`: `double4`, `MemoryType`: `Vector`, `Size`: `ProblemSize[1] + max(p)`},"
            "{`Type`: `int32`, `MemoryType`: `Scalar`, `FillValue`: `7`},"
            "{`Type`: `float`, `MemoryType`: `Local`, `Size`: `p`},"
            "{`Name`: `c`, `Type`: `uint8`, `MemoryType`: `Symbol`, `FillValue`: 1}," VECTOR(
                "both", "`Size`: 3, `MemType`: `Constant`, `FillType`: `Random`, `FillValue`: "
                        "2") "," VECTOR("x 1", "`AccessType`: `ReadOnly`, `FillType`: "
                                               "`BinaryRaw`, `DataSource`: `x.bin`")});
    const kt_recipe recipe = first_recipe(space);
    assert_int_equal(recipe.launches[0].step.arg_count, 4);
    assert_int_equal(recipe.launches[0].shared_bytes, 6 + 4 * 4);
    assert_int_equal(recipe.operands[0].bytes, 29 * 32);
    assert_int_equal(recipe.operands[0].alignment, 256);
    assert_int_equal(space->args[0].role, KT_ROLE_INOUT);
    assert_int_equal(recipe.operands[1].scalar, 7);
    assert_string_equal(space->args[2].symbol.pieces[0].text, "c");
    assert_string_equal(space->args[3].symbol.pieces[0].text, "both");
    assert_int_equal(space->args[3].fill.kind, KT_FILL_UNIFORM);
    assert_int_equal(space->args[4].role, KT_ROLE_IN);
    assert_int_equal(recipe.operands[4].count, 2);
}

#define REFERENCE(rest) ONE_BLOCK ", `ReferenceArguments`: [{`TargetName`: `y`, " rest "}]"

static void references_become_checks(void **state)
{
    (void)state;
    static const char from_file[] =
        REFERENCE("`FillType`: `BinaryRaw`, `DataSource`: `y.bin`, `ValidationThreshold`: 0.5,"
                  "`ValidationMethod`: `SideBySideRelativeComparison`");
    static const char constant[] =
        REFERENCE("`FillType`: `Constant`, `FillValue`: 3, `ValidationThreshold`: 0.25,"
                  "`ValidationMethod`: `AbsoluteDifference`");
    static const char two_outputs[] = OUTPUT "," VECTOR("z", "`Size`: 1");
    test_write("y.bin", test_format("%032d", 0));
    const kt_space *space = load((t1_file){.launch = from_file});
    assert_int_equal(space->reference_kind, KT_REFERENCE_FILES);
    assert_string_equal(space->args[0].tolerance.rtol.text, "0.5");

    space = load((t1_file){.launch = constant});
    assert_int_equal(space->reference.count, 1);
    assert_string_equal(space->args[0].tolerance.atol.text, "0.25");
    assert_contains(join(&notes), "not their sum");

    assert_int_equal(load((t1_file){.launch = constant, .arguments = two_outputs})->reference.count,
                     2);
    assert_contains(join(&notes), "checked against the default config's");
    assert_int_equal(load((t1_file){.launch = from_file, .arguments = two_outputs})->reference_kind,
                     KT_REFERENCE_DEFAULT);
    assert_contains(join(&notes), "'y.bin' is not used");
}

/* The generated kernel is plain enough to run as C. */
static void generators_follow_python(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"(i - 2) // 2", "-1 -1 0 0 "},
        {"(i - 2) % 3 + i % -2 / 2", "1 1.5 0 0.5 "},
        {"1 + i * 0.5 if 0 < i < 3 else -i ** 2 - 1", "-1 1.5 2 -10 "},
        {"(i and 5 or 7) + (not i) + (i in [1, 3])", "8 6 5 6 "},
        {"max(i << 2 | 1, abs(-6)) + (i >> 1 & 1)", "6 6 10 14 "},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *argument = test_format(
            VECTOR("y", "`Size`: 4, `FillType`: `Generator`, `DataSource`: `%s`"), cases[i][0]);
        const kt_space *space =
            load((t1_file){.arguments = argument, .source = "__global__ void k(float *y) {}"});
        test_write("g.c", test_format("#include <math.h>\n#include <stdio.h>\n"
                                      "struct { int x; } blockIdx, threadIdx;\n%s\n"
                                      "int main(void) { float y[4]; for (; threadIdx.x < 4; "
                                      "threadIdx.x++) { ktune_generate_0(y, 4); "
                                      "printf(\"%%g \", y[threadIdx.x]); } }",
                                      space->sources.files[0].text));
        assert_string_equal(test_shell("cc -D__global__= -D__device__= g.c -lm && ./a.out").out,
                            cases[i][1]);
    }
    assert_int_equal(test_shell("tune check --space t1.json --compile").status, 0);
}

static void errors_point_into_the_file(void **state)
{
    (void)state;
    static const struct {
        t1_file file;
        const char *words;
    } cases[] = {
        {{.params = PARAM("p", "[1, two]")}, "t1.json:2:66: unknown name 'two'"},
        {{.params = PARAM("p", "4")}, "expected a list"},
        {{.params = PARAM("p", "range(0)")}, "empty"},
        {{.params = PARAM("p", "range(1, 5, 0)")}, "step cannot be 0"},
        {{.params = PARAM("p", "range(10**12)")}, "too long"},
        {{.params = PARAM("p", "[1 for a in range(9999) for b in range(9999) if 0]")}, "too long"},
        {{.params = PARAM("p", "[1]") "," PARAM("p", "[2]")}, "'p' is already"},
        {{.conditions = "{`Expression`: `p < q`}"}, "t1.json:3:36: unknown name 'q'"},
        {{.conditions = "{`Expression`: `p ^ 1`}"}, "exclusive or"},
        {{.conditions = "7"}, "t1.json:3:16: expected an object with 'Expression'"},
        {{.launch = "`LocalSize`: {`X`: 1}"}, "needs 'GlobalSize'"},
        {{.launch = "`ProblemSize` 1"}, "t1.json:5:15: not valid JSON"},
        {{.arguments = VECTOR("y", "`Size`: `ProblemSize[0]`")}, "no such entry"},
        {{.arguments = VECTOR("y", "`Size`: 1, `FillType`: `Script`")},
         "'Script' is not supported"},
        {{.arguments = "{`Type`: `float2`, `MemoryType`: `Scalar`}"}, "struct"},
        {{.arguments = "{`Type`: `complex`, `MemoryType`: `Scalar`}"}, "unknown Type"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(try_load(&(kt_space *){NULL}, cases[i].file), KTUNE_ERROR_INVALID,
                     cases[i].words);
}

static void configs_are_counted_with_no_kernel_but_not_tuned(void **state)
{
    (void)state;
    write_t1(
        (t1_file){.params = PARAM("block_size_x", "[3, 4, 6, 2048]") "," PARAM("v", "['1', 'a']"),
                  .conditions = "{`Expression`: `12 % (block_size_x / 2) == 0 or v == '1'`}",
                  .launch = "`ProblemSize`: 9"});
    assert_contains(test_shell("tune check --space t1.json").out, " 6 legal configs");
    const test_output counted = test_shell("rm k.cu && tune check --space t1.json");
    assert_contains(counted.out, " 6 legal configs");
    assert_contains(counted.err, "note: there is no 'k.cu'");
    assert_int_equal(test_shell("tune check --space t1.json --compile").status, 2);
    const test_output tuned = test_shell("tune --space t1.json");
    assert_int_equal(tuned.status, 2);
    assert_contains(tuned.err, "t1.json:4:79: there is no 'k.cu'");
}

static void a_file_that_strays_from_the_schema_is_read_and_the_rest_named(void **state)
{
    (void)state;
    test_write("kernels/k.cu", "");
    test_write(
        "kernels/t1/loose.json",
        "{\"Budget\": {\"Type\": \"TuningDuration\", \"BudgetValue\": 30},"
        "\"Search\": {\"Name\": \"MCMC\"}, \"ConfigurationSpace\": {\"TuningParameters\": ["
        "{\"Name\": \"p\", \"Values\": [1, 2.5], \"Default\": [2.5]},"
        "{\"Name\": \"q\", \"Values\": \"[1]\", \"Default\": 8}]},"
        "\"kernelSpecification\": {\"kernelName\": \"k\", \"KernelFile\": \"k.cu\","
        "\"SharedMemory\": null, \"Profiling\": true, \"ProblemSize\": 4, \"Arguments\": [{"
        "\"Type\": \"int32\", \"MemoryType\": \"vector\", \"Size\": 4, \"RandomSeed\": 1}]}}");
    kt_space *space;
    assert_ok(kt_space_load_file(&space, &notes, test_path("kernels/t1/loose.json"),
                                 (kt_memory_files){0}, false, &test_arena, &test_err));
    assert_float_equal(space->defaults[0].items[0].real, 2.5, 0);
    assert_contains(join(&notes), "not carried over: RandomSeed, Profiling;");
    assert_contains(join(&notes), "no strategy 'MCMC'");
    assert_float_equal(space->search.seconds, 30, 0);
    assert_contains(join(&notes), "the Default of 'q'");
}

static void a_t1_file_is_tuned_and_looked_up(void **state)
{
    (void)state;
    write_t1(
        (t1_file){.params = PARAM("block_size_x", "[64, 256]") "," PARAM("items", "[2, 4]"),
                  .launch = "`ProblemSize`: 4096, `GridDivX`: [`block_size_x`, `items`],"
                            "`KernelTypeNames`: [`block_size_x`, `items`]",
                  .arguments = "{`Type`: `int64`, `MemoryType`: `Scalar`, `FillValue`: 4096},"
                               "{`Type`: `float`, `MemoryType`: `Scalar`, `FillValue`: 2}," VECTOR(
                                   "x", "`Size`: 4096, `AccessType`: `ReadOnly`, `FillType`: "
                                        "`Random`") "," VECTOR("y", "`Size`: 4096, `FillValue`: 1"),
                  .source = "template <int, int> __global__ void saxpy(long long, float, float *, "
                            "float *) {}"});
    const test_output output =
        test_shell("sed -i 's/\"k\"/\"saxpy\"/' t1.json && tune --space t1.json >/dev/null &&"
                   "tune best saxpy --json");
    assert_int_equal(output.status, 0);
    assert_contains(output.out, "\"block_size_x\": 256");
    assert_contains(output.out, "\"items\": 4");
    assert_contains(output.out, "\"stale\": false");
}

static void the_example_compiles(void **state)
{
    (void)state;
    const test_output output = test_shell("tune check --space %s --compile --budget 2",
                                          test_source_path("examples/t1/smooth.json"));
    assert_contains(output.out, " 44 legal configs");
    assert_contains(output.out, "2 programs compiled, 0 failed");
}

static void options_are_read_as_a_command_line(void **state)
{
    static const char *const cases[][2] = {
        {"`-Xcompiler`, `-Wall`, `-DX`", "-DX;"},
        {"`-O3 --use_fast_math`", "--use_fast_math;"},
        {"`-Xcompiler -Wall -DX`", "-DX;"},
        {"`-Xcompiler=-Wall -DX`", "-DX;"},
        {"`--compiler-options '-Wall -fPIC' -DX`", "-DX;"},
        {"`-Xptxas`, `-O3`", "-Xptxas;-O3;"},
        {"`-Xptxas -O1 -O2`", "-Xptxas;-O1;"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *launch = test_format(ONE_BLOCK ", `CompilerOptions`: [%s]", cases[i][0]);
        const kt_program program = first_recipe(load((t1_file){.launch = launch})).program;
        assert_string_equal(join(&program.options), cases[i][1]);
    }
}

static void strings_are_pasted_and_not_evaluated(void **state)
{
    static const char *const pasted[] = {"1/2",   "2^4", "1e3",  "010", "1/0", "1<<4",
                                         "(1+2)", "1Ki", "1.0f", "",    "16",  "-0.5"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(pasted); i++) {
        const char *params = test_format(PARAM("p", "['%s']"), pasted[i]);
        const kt_program program = first_recipe(load((t1_file){.params = params})).program;
        assert_string_equal(join(&program.macros), test_format("p %s;", pasted[i]));
    }
    const kt_space *space =
        load((t1_file){.params = "{`Name`: `p`, `Values`: [`1/2`, `2/4`], `Default`: `2/4`}"});
    assert_string_equal(space->defaults[0].items[0].string, "2/4");
    write_t1((t1_file){.params = PARAM("p", "['1/2', '2/4', '3/2']"),
                       .conditions = "{`Expression`: `p != '1/2'`}"});
    assert_contains(test_shell("tune check --space t1.json").out, " 2 legal configs");
}

static void pasted_strings_survive_import_and_export(void **state)
{
    (void)state;
    write_t1((t1_file){.params = PARAM("p", "['', '1/2', '-3/2']")});
    test_write("c.json", "{\"device_name\": \"G\", \"kernel_name\": \"k\", \"tune_params_keys\": "
                         "[\"p\"], \"cache\": {"
                         "\"\": {\"p\": \"\", \"time\": 2}, \"1/2\": {\"p\": \"1/2\", \"time\": "
                         "1}, \"-3/2\": {\"p\": \"-3/2\", \"time\": 3}}}");
    static const char *const scripts[] = {
        "tune import c.json",
        "tune import c.json --space t1.json",
        "tune import c.json --db a.db && tune export --format json -o e.json --db a.db && tune "
        "import e.json",
        "tune export k --format kernel-tuner -o e.json --db a.db && tune import e.json",
        "tune export k --format recording -o k.G.csv --db a.db && tune --replay k.G.csv --space "
        "t1.json",
    };
    for (size_t i = 0; i < KT_COUNT(scripts); i++) {
        const test_output run = test_shell(
            "export KTUNE_DB=pasted%zu.db; { %s; } >&2 && tune best k --gpu G", i, scripts[i]);
        assert_contains(run.out, "p=\"1/2\"\n");
        assert_null(strstr(run.err, "left out"));
    }
}

static void search_and_budget_hold_unless_flags_replace_them(void **state)
{
#define SEARCH(name, attributes) "`Search`: {`Name`: `" name "`, `Attributes`: [" attributes "]},"
#define COUNT(value) "{`Type`: `ConfigurationCount`, `BudgetValue`: " #value "}"
    static const struct {
        const char *search, *launch, *flags;
        int tried;
    } cases[] = {
        {SEARCH("brute_force", ""), NULL, "", 40},
        {SEARCH("random_sample", ""), NULL, "", 4},
        {SEARCH("random_sample", "{`Name`: `fraction`, `Value`: 0.26}"), NULL, "", 11},
        {SEARCH("pso", "{`Name`: `max_fevals`, `Value`: `6`}"), NULL, "", 6},
        {SEARCH("random_sample", "") "`Budget`: [" COUNT(9) "],", NULL, "", 9},
        {"`Budget`: [" COUNT(9) "," COUNT(5) "],", NULL, "", 5},
        {"`Budget`: [" COUNT(9) "," COUNT(5) "],", "`ProblemSize`: 1", "", 9},
        {"`Budget`: {`Type`: `ConfigurationFraction`, `BudgetValue`: 0.5},", NULL, "", 20},
        {"`Budget`: [" COUNT(9) "],", NULL, "--budget 3", 3},
        {"`Budget`: [" COUNT(9) "],", NULL, "--strategy exhaustive", 40},
        {"`Budget`: [" COUNT(-1) "],", NULL, "", 40},
    };
    (void)state;
    test_shell("{ echo p,time_ms; seq 40 | sed 's/.*/&,&/'; } >all.G.csv");
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        write_t1((t1_file){.params = PARAM("p", "range(1, 41)"),
                           .launch = cases[i].launch,
                           .search = cases[i].search});
        assert_contains(
            test_shell("tune --replay all.G.csv --space t1.json --db search%zu.db --json %s", i,
                       cases[i].flags)
                .out,
            test_format("\"trials\": %d,", cases[i].tried));
    }
    assert_int_equal(load((t1_file){.search = cases[0].search})->revision,
                     load((t1_file){0})->revision);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_what_python_gives),
        cmocka_unit_test(launches_follow_the_tuner_that_the_file_is_for),
        cmocka_unit_test(a_kernel_gets_the_macros_that_it_is_used_to),
        cmocka_unit_test(arguments_keep_their_sizes_roles_and_places),
        cmocka_unit_test(references_become_checks),
        cmocka_unit_test(generators_follow_python),
        cmocka_unit_test(errors_point_into_the_file),
        cmocka_unit_test(configs_are_counted_with_no_kernel_but_not_tuned),
        cmocka_unit_test(a_file_that_strays_from_the_schema_is_read_and_the_rest_named),
        cmocka_unit_test(a_t1_file_is_tuned_and_looked_up),
        cmocka_unit_test(the_example_compiles),
        cmocka_unit_test(options_are_read_as_a_command_line),
        cmocka_unit_test(strings_are_pasted_and_not_evaluated),
        cmocka_unit_test(pasted_strings_survive_import_and_export),
        cmocka_unit_test(search_and_budget_hold_unless_flags_replace_them),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
