#include "frontend/text/read.h"

#include "base/nearest.h"
#include "frontend/text/constant.h"
#include "frontend/text/encoding.h"
#include "frontend/text/function.h"
#include "frontend/text/version.h"

typedef struct FileFunction {
    const char *name;
    FunctionText text;
    const struct FileFunction *caller; /* whose reading waits for this one's */
    bool is_open;                      /* it is being read */
    Graph *graph;                      /* once it has been */
} FileFunction;

typedef struct FileReader {
    Context *context;
    Env *env;
    Arena *arena;
    const Source *source;
    const LoadOptions *options;
    WeightFiles weights;
    FileFunction *functions;
    int function_count;
    Map by_name;
    FileFunction *entry; /* NULL until the first function is reached */
    FileFunction *current;
    bool in_entry;
    FunctionReader entry_reader;
} FileReader;

static void check_version(const FileReader *file, Token number)
{
    const char *digits = token_string(file->arena, file->source, number);
    if (number.size == 1 && *digits >= '1' && *digits <= '0' + NEWEST_TEXT_VERSION)
        return;
    file->env->site = token_site(file->source, number);
    fail_as(file->env, token_is(number, "0") ? STATUS_INVALID : STATUS_UNSUPPORTED,
            "the file has version %.20s of the format, and this dimc reads versions 1 to %d", digits,
            NEWEST_TEXT_VERSION);
}

static void list_functions(FileReader *file)
{
    FunctionTexts texts = syntax_find_functions(file->arena, file->source);
    file->functions = NEW_ARRAY(file->arena, FileFunction, texts.count);
    for (; file->function_count < texts.count; file->function_count++) {
        FileFunction *function = &file->functions[file->function_count];
        function->text = texts.items[file->function_count];
        function->name = token_string(file->arena, file->source, function->text.name);
        file->env->site = token_site(file->source, function->text.name);
        if (map_get_string(&file->by_name, function->name))
            fail(file->env, "the function @%.200s is defined twice", function->name);
        map_put_string(file->arena, &file->by_name, function->name, function);
    }
}

static Nearest nearest_function(const FileReader *file, const char *name)
{
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < file->function_count; i++)
        nearest_offer(&nearest, file->functions[i].name);
    return nearest;
}

static FileFunction *choose_entry(const FileReader *file)
{
    const char *asked = file->options->entry, *name = !asked ? "main" : asked + (*asked == '@');
    FileFunction *entry = map_get_string(&file->by_name, name);
    if (entry || (!asked && file->function_count == 1))
        return entry ? entry : file->functions;
    Nearest nearest = nearest_function(file, name);
    file->env->site = (Site){.source = file->source};
    if (asked)
        fail_unknown(file->env, STATUS_INVALID, "function", &nearest);
    fail_begin(file->env, STATUS_INVALID, "none of the %d functions is @main", file->function_count);
    error_note(&file->env->error, "help", "choose one, as in --entry %.200s", nearest.best);
    fail_raise(file->env);
}

/* Appends the functions from `first` down to `last`, each of which uses the next. */
static void add_chain(Text *text, const FileFunction *first, const FileFunction *last)
{
    if (last != first && last->caller)
        add_chain(text, first, last->caller);
    text_format(text, "@%.60s uses ", last->name);
}

static void check_not_recursive(const FileReader *file, const FileFunction *function)
{
    int depth = 0;
    for (const FileFunction *open = file->current; open; open = open->caller)
        depth++;
    if (function->is_open && file->current) {
        Text chain = {.arena = file->arena};
        add_chain(&chain, function, file->current);
        fail(file->env, "recursion is not allowed: %s@%.60s", text_string(&chain), function->name);
    }
    if (depth > MAX_FUNCTION_DEPTH)
        fail(file->env, "calls, branches and loops nest deeper than the limit of %d", MAX_FUNCTION_DEPTH);
}

static const Graph *find_function(void *file_reader, const char *name);

static FunctionReader open_function(FileReader *file, FileFunction *function, const LoadOptions *options)
{
    function->caller = file->current;
    function->is_open = true;
    file->current = function;
    return (FunctionReader){
        .resolver = {.context = file->context, .source = file->source, .fixed = load_fixed_sizes(options)},
        .options = options,
        .env = file->env,
        .arena = file->arena,
        .weights = &file->weights,
        .find_function = find_function,
        .file = file};
}

/* A function is read where it is first used, so it may stand anywhere in the file. The caller's options are
 * about the entry's inputs and symbols, and do not reach it. */
static const Graph *find_function(void *file_reader, const char *name)
{
    FileReader *file = file_reader;
    FileFunction *function = map_get_string(&file->by_name, name), *caller = file->current;
    if (!function) {
        Nearest nearest = nearest_function(file, name);
        fail_unknown(file->env, STATUS_INVALID, "function", &nearest);
    }
    if (function->graph)
        return function->graph;
    check_not_recursive(file, function);
    LoadOptions options = {.shapes_only = file->options->shapes_only};
    FunctionReader reader = open_function(file, function, &options);
    syntax_parse_function(file->env, file->source, function->text, read_statement, &reader);
    function->is_open = false;
    file->current = caller;
    return function->graph = reader.graph;
}

static void read_file_statement(void *file_reader, Arena *arena, const Syntax *statement)
{
    FileReader *file = file_reader;
    if (statement->kind == SYNTAX_VERSION)
        check_version(file, statement->token);
    if (statement->kind == SYNTAX_FUNCTION && !file->entry) {
        list_functions(file);
        file->entry = choose_entry(file);
        file->entry_reader = open_function(file, file->entry, file->options);
    }
    if (statement->kind == SYNTAX_FUNCTION)
        file->in_entry = statement->token.text == file->entry->text.name.text;
    if (file->in_entry)
        read_statement(&file->entry_reader, arena, statement);
}

Graph *text_load(Context *context, const ModelFile *model, const LoadOptions *options)
{
    Scratch scratch;
    FileReader file = {.context = context, .env = context->env, .options = options};
    file.arena = scratch_begin(context->env, &scratch);
    file.source = decode_source(context, model);
    weight_files_begin(&file.weights, file.arena, model, options);
    file.weights.read_index = index_safetensors;
    file.weights.model_text = file.source;
    syntax_parse(context->env, file.source, GOAL_FILE, read_file_statement, &file);
    weight_files_end(&file.weights);
    for (int i = 0; i < file.function_count; i++)
        graph_free(file.functions[i].graph);
    scratch_end(&scratch);
    return file.entry_reader.graph;
}
