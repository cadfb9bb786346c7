#include "cli/stored.h"

#include "cli/process.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static int is_npy(const struct dirent *entry)
{
    return has_extension(entry->d_name, ".npy");
}

/* The names of a folder's .npy files, in natural order, with 9 before 10. None for any other path. */
static size_t list_npy_files(const char *folder, const char ***names)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_npy, versionsort);
    if (count < 0)
        return 0;
    *names = (const char **)allocate((size_t)count, sizeof(char *));
    for (int i = 0; i < count; i++) {
        (*names)[i] = format_text("%s", entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return (size_t)count;
}

bool holds_values(const char *path)
{
    const char **names;
    return has_extension(path, ".npz") || has_extension(path, ".safetensors") ||
           list_npy_files(path, &names) > 0;
}

/* Undoes the percent-encoding, and drops ".npy". */
static const char *value_name(const char *file)
{
    char *name = allocate(strlen(file), 1), *end = name;
    for (const char *at = file, *stop = file + strlen(file) - strlen(".npy"); at < stop; at++) {
        bool is_escape = at[0] == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *end++ = is_escape ? (char)strtol((const char[]){at[1], at[2], '\0'}, NULL, 16) : *at;
        at += is_escape ? 2 : 0;
    }
    return name;
}

dimc_tensor_list read_values_of(dimc_context *context, const char *path)
{
    const char **files = NULL;
    size_t count = list_npy_files(path, &files);
    const dimc_tensors *archive = count ? NULL : dimc_tensors_new_from_file(context, path);
    while (archive && dimc_tensors_get(archive, count, NULL))
        count++;
    dimc_named_tensor *items = allocate(count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        if (archive) {
            items[i].tensor = dimc_tensors_get(archive, i, &items[i].name);
            continue;
        }
        items[i].name = value_name(files[i]);
        items[i].tensor = dimc_tensors_get(
            dimc_tensors_new_from_file(context, format_text("%s/%s", path, files[i])), 0, NULL);
    }
    check(context);
    return (dimc_tensor_list){path, items, count};
}
