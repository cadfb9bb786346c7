#include "frontend/json.h"

static void release_json(void *root)
{
    json_decref(root);
}

json_t *parse_json(Env *env, Cleanup *cleanup, const void *text, size_t size, size_t flags,
                   json_error_t *error)
{
    json_t *root = json_loadb(text, size, flags, error);
    if (root)
        defer(env, cleanup, release_json, root);
    else if (json_error_code(error) == json_error_out_of_memory)
        fail_as(env, STATUS_NO_MEMORY, "out of memory while reading JSON");
    return root;
}
