/* covers OLD.json < NEW.json: whether the new dump says all that the old one does. Objects may have gained
 * members, and a reason may be worded anew. Prints the first old value that is lost. */
#include <jansson.h>
#include <stdbool.h>
#include <string.h>

static bool covers(json_t *new, json_t *old)
{
    const char *key;
    size_t index;
    json_t *item;
    if (json_is_object(old) && json_is_object(new)) {
        json_object_foreach(old, key, item)
        {
            json_t *counterpart = json_object_get(new, key);
            if (!(strcmp(key, "reason") == 0 && counterpart) && !covers(counterpart, item))
                return false;
        }
        return true;
    }
    if (json_is_array(old) && json_is_array(new) && json_array_size(old) == json_array_size(new)) {
        json_array_foreach(old, index, item)
        {
            if (!covers(json_array_get(new, index), item))
                return false;
        }
        return true;
    }
    if (json_equal(old, new))
        return true;
    json_dumpf(old, stdout, JSON_ENCODE_ANY);
    puts(" is lost");
    return false;
}

int main(int argc, char **argv)
{
    json_t *old = argc == 2 ? json_load_file(argv[1], 0, NULL) : NULL, *new = json_loadf(stdin, 0, NULL);
    bool covered = old && new &&covers(new, old);
    json_decref(old);
    json_decref(new);
    return !covered;
}
