/* Contexts and their sticky error. */
#include "api/call.h"
#include "decomp/catalog.h"
#include "ir/shapes/primitives.h"
#include "runtime/reference/reference.h"

const char *dimc_version(void)
{
    return DIMC_BUILD_VERSION;
}

static void start(dimc_context *context, const dimc_context_options *given)
{
    ENTER(context, NOTHING);
    context->ir = context_new(call.env, PRIMITIVE_OPS, reference_evaluate);
    add_builtin_composites(context->ir);
    dimc_context_options options;
    read_options(call.env, &options, sizeof options, given);
}

dimc_context *dimc_context_new(const dimc_context_options *options)
{
    dimc_context_options known;
    copy_options(&known, sizeof known, options);
    Env env;
    init_host_env(&env, &known.memory);
    dimc_context *context = env_try_alloc(&env, sizeof *context);
    if (!context)
        return NULL;
    *context = (dimc_context){.env = env, .printed = {.env = &context->env}};
    start(context, options);
    if (context->status != DIMC_NO_MEMORY)
        return context;
    dimc_context_free(context);
    return NULL;
}

void dimc_context_free(dimc_context *context)
{
    if (!context)
        return;
    for (const Owned *owned = context->owned; owned; owned = owned->next)
        owned->release(owned->object);
    if (context->ir)
        context_free(context->ir);
    Env env = context->env; /* the context is one of its own blocks */
    env_finish(&env);
}

dimc_status dimc_context_status(const dimc_context *context)
{
    return context ? context->status : DIMC_NO_MEMORY;
}

const char *dimc_context_error(const dimc_context *context)
{
    if (!context)
        return "error: out of memory: cannot make a context\n";
    return context->status == DIMC_OK ? "" : context->error;
}

dimc_error dimc_context_error_parts(const dimc_context *context)
{
    if (!context)
        return (dimc_error){.status = DIMC_NO_MEMORY, .message = "out of memory: cannot make a context"};
    return context->status == DIMC_OK ? (dimc_error){0} : error_to_host(&context->env.error);
}

void dimc_context_clear(dimc_context *context)
{
    if (context)
        context->status = DIMC_OK;
}

void dimc_context_fail(dimc_context *context, dimc_status status, const char *message)
{
    ENTER(context, NOTHING);
    need(call.env, message, "the message");
    bool is_error = status > DIMC_OK && status <= DIMC_NO_MEMORY;
    fail_as(call.env, is_error ? (Status)status : STATUS_INVALID, "%s", message);
}

void dimc_context_set_origin(dimc_context *context, const char *label, int line)
{
    ENTER(context, NOTHING);
    context->origin = (Site){.node = intern(context->ir, label), .line = MAX(line, 0)};
}
