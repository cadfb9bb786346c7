#include "runtime/device/routines/entries.h"

#include <string.h>

/* It is in the table before it holds anything, so that a failure cannot lose it. */
static LoadedModule *module_of(DeviceCompiler *compiler, const char *source)
{
    LoadedModule *loaded = map_get_string(&compiler->modules, source);
    if (loaded)
        return loaded;
    Arena *lasting = &compiler->plan->arena;
    loaded = NEW(lasting, LoadedModule);
    PUSH(lasting, &compiler->table->modules, loaded);
    loaded->module = module_new(lasting->env, compiler->device,
                                arena_format(compiler->text, "%s%s", compiler->prelude, source));
    map_put_string(compiler->temporary, &compiler->modules,
                   arena_string(compiler->temporary, source, strlen(source)), loaded);
    return loaded;
}

int add_entry(DeviceCompiler *compiler, const char *source, const char *name)
{
    LoadedModule *module = module_of(compiler, source);
    EntryPoint *entry = map_get_string(&module->entries, name);
    if (!entry) {
        Arena *lasting = &compiler->plan->arena;
        entry =
            COPY_ARRAY(lasting, EntryPoint, (&(EntryPoint){module, name, compiler->table->entries.count}), 1);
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
