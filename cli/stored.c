#include "cli/stored.h"

#include "cli/arguments.h"
#include "cli/process.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Percent-encoded, so that no name leaves the folder. */
const char *stored_path(const char *folder, const char *name)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.~-";
    char *encoded = allocate(strlen(name) + 1, 3), *end = encoded;
    for (const char *at = name; *at; at++)
        end += snprintf(end, 4, strchr(plain, *at) ? "%c" : "%%%02X", (unsigned char)*at);
    size_t most = NAME_MAX - strlen(".npy");
    if (strlen(encoded) > most)
        quit(EXIT_INVALID,
             "the name of the output '%s' takes %zu bytes when it is encoded, past the limit of %zu for a "
             "file\n"
             "help: `dimc convert` the model to .ir, and give the output a shorter name with `as`",
             printable(name), strlen(encoded), most);
    return format_text("%s/%s.npy", folder, encoded);
}

/* As `mkdir -p`. Returns the folders that it made, outermost first, and leaves any error on the context. */
static Words make_folders(dimc_context *context, const char *path)
{
    Words made = {(const char **)allocate(strlen(path), sizeof(char *)), 0};
    for (size_t length = 1; path[length - 1]; length++) {
        if (path[length] && path[length] != '/')
            continue;
        const char *folder = format_text("%.*s", (int)length, path);
        if (mkdir(folder, 0777) == 0)
            made.items[made.count++] = folder;
        else if (errno != EEXIST)
            dimc_context_fail(context, DIMC_INVALID,
                              format_text("cannot make the folder '%s': %s", folder, strerror(errno)));
    }
    return made;
}

void store_values(dimc_context *context, const char *folder, const char *const *paths,
                  const DLTensor *tensors, size_t count)
{
    defer_interrupts(true);
    Words made = make_folders(context, folder);
    dimc_tensors_save(context, paths, tensors, count);
    while (dimc_context_status(context) != DIMC_OK && made.count)
        rmdir(made.items[--made.count]);
    defer_interrupts(false);
}
