/* Each line of groups.def names the `const OpDef NAME[]` of one file of rules. */
#include "decomp/catalog.h"

#define GROUP(ops) extern const OpDef ops[];
#include "decomp/groups.def"
#undef GROUP

void add_builtin_composites(Context *context)
{
#define GROUP(ops) context_add_ops(context, ops);
#include "decomp/groups.def"
#undef GROUP
}
