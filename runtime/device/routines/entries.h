/* The compiled functions of one plan. Kernels with the same source share a module. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_ENTRIES_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_ENTRIES_H

#include "runtime/device/drivers/modules.h"
#include "runtime/device/source/source.h"
#include "runtime/kernel/plan.h"

typedef struct EntryPoint {
    const ModuleRequest *request;
    const char *name;
    int index;
} EntryPoint;

typedef struct EntryTable {
    VEC(ModuleRequest *) modules; /* their sources last only while the plan is compiled */
    VEC(EntryPoint *) entries;
} EntryTable;

typedef struct DeviceCompiler {
    Plan *plan;
    Device *device;
    EntryTable *table;
    Arena *temporary; /* until the plan is compiled */
    Arena *text;      /* for the source of one kernel */
    const char *prelude;
    Map modules; /* from a source to its NamedEntries */
} DeviceCompiler;

/* Asks for the source to be compiled, unless that has been done, and returns the index of its entry point of
 * that name. */
int add_entry(DeviceCompiler *compiler, const char *source, const char *name);
int add_template_entry(DeviceCompiler *compiler, Template template, TemplateSettings settings,
                       const char *name);

#endif
