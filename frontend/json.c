#include "frontend/json.h"

#include "base/c_locale.h"

static void release_json(void *root)
{
    json_decref(root);
}

json_t *parse_json(Env *env, Cleanup *cleanup, const void *text, size_t size, size_t flags,
                   json_error_t *error)
{
    /* jansson reads numbers with `strtod`, and aborts where the decimal point takes two bytes. */
    locale_t previous = enter_c_locale();
    json_t *root = json_loadb(text, size, flags, error);
    leave_c_locale(previous);
    if (root)
        defer(env, cleanup, release_json, root);
    else if (json_error_code(error) == json_error_out_of_memory)
        fail_as(env, STATUS_NO_MEMORY, "out of memory while reading JSON");
    return root;
}
