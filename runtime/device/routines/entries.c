#include "runtime/device/routines/entries.h"

#include <string.h>

typedef struct NamedEntries {
    ModuleRequest *request;
    Map entries; /* from a name to its EntryPoint */
} NamedEntries;

static NamedEntries *module_of(DeviceCompiler *compiler, const char *source)
{
    NamedEntries *module = map_get_string(&compiler->modules, source);
    if (module)
        return module;
    Arena *lasting = &compiler->plan->arena;
    const char *whole = arena_format(compiler->temporary, "%s%s", compiler->prelude, source);
    module = NEW(compiler->temporary, NamedEntries);
    module->request = NEW(lasting, ModuleRequest);
    *module->request = (ModuleRequest){whole, .site = lasting->env->site};
    PUSH(lasting, &compiler->table->modules, module->request);
    map_put_string(compiler->temporary, &compiler->modules, whole + strlen(compiler->prelude), module);
    return module;
}

int add_entry(DeviceCompiler *compiler, const char *source, const char *name)
{
    NamedEntries *module = module_of(compiler, source);
    EntryPoint *entry = map_get_string(&module->entries, name);
    if (!entry) {
        Arena *lasting = &compiler->plan->arena;
        entry = COPY_ARRAY(lasting, EntryPoint,
                           (&(EntryPoint){module->request, name, compiler->table->entries.count}), 1);
        PUSH(lasting, &compiler->table->entries, entry);
        map_put_string(compiler->temporary, &module->entries, name, entry);
    }
    return entry->index;
}

int add_template_entry(DeviceCompiler *compiler, Template template, TemplateSettings settings,
                       const char *name)
{
    return add_entry(compiler, template_source(compiler->text, template, settings), name);
}
