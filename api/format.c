#include "api/format.h"

#include "base/path.h"
#include "frontend/onnx/import.h"
#include "frontend/paddle/import.h"
#include "frontend/paddle/pdiparams.h"
#include "frontend/tensors/npy.h"
#include "frontend/tensors/safetensors.h"
#include "frontend/text/read.h"

#include <string.h>
#include <sys/stat.h>

/* The higher, the surer it is that the file is the program. 0 for any other file. */
static int likelihood(Arena *arena, const char *path)
{
    if (path_has_extension(path, ".json") && file_exists(paddle_weights_path(arena, path)))
        return 3;
    if (strcmp(path_base(path), "inference.json") == 0)
        return 2;
    return path_has_extension(path, ".pdmodel");
}

static const char *program_in_folder(Arena *arena, const char *path)
{
    Env *env = arena->env;
    Paths files = folder_files(arena, path);
    const char *best = NULL;
    int best_likelihood = 0, equals = 0;
    for (int i = 0; i < files.count; i++) {
        int score = likelihood(arena, files.items[i]);
        equals += score == best_likelihood;
        if (score > best_likelihood) {
            best = files.items[i];
            best_likelihood = score;
            equals = 1;
        }
    }
    if (!best)
        fail(env, "'%s' is a folder without a Paddle program; name the model's file", path);
    if (equals > 1)
        fail(env, "the folder '%s' holds %d Paddle programs; name one of them", path, equals);
    return best;
}

const char *model_path(Arena *arena, const char *path)
{
    struct stat status;
    bool is_folder = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    return is_folder ? program_in_folder(arena, path) : path;
}

static bool holds_at(const Blob *content, size_t offset, const char *bytes)
{
    size_t size = strlen(bytes);
    return content->size >= offset + size && memcmp((const char *)content->data + offset, bytes, size) == 0;
}

/* The first character after a byte order mark and some white space, or 0. */
static char first_character(const Blob *content)
{
    enum { MOST_SKIPPED = 1 << 16 };
    const char *text = content->data;
    for (size_t at = holds_at(content, 0, "\xEF\xBB\xBF") ? 3 : 0; at < MIN(content->size, MOST_SKIPPED);
         at++)
        if (!text[at] || !strchr(" \t\r\n", text[at]))
            return text[at];
    return 0;
}

static bool is_named(const ModelFile *file, const char *extension)
{
    return file->path && path_has_extension(file->path, extension);
}

static _Noreturn void refuse(Env *env, Status status, const ModelFile *file, const char *what,
                             const char *help)
{
    fail_begin(env, status, "'%s' is %s", file->name, what);
    error_note(&env->error, "help", "%s", help);
    fail_raise(env);
}

/* Formats that their first bytes give away. */
static void refuse_marked_formats(Env *env, const ModelFile *file)
{
    static const char to_onnx[] = "export or convert the model to ONNX";
    static const char unpack[] = "unpack it, or if it is a PyTorch checkpoint, export the model to ONNX";
    static const struct {
        size_t offset;
        const char *mark, *what, *help;
    } formats[] = {
        {0, "/annex/objects/", "a git-annex pointer, not the model", "fetch it with `git annex get`"},
        {0, "PK\3\4", "an archive, not a model", unpack},
        {0, "\x1F\x8B", "an archive, not a model", unpack},
        {0, "GGUF", "a GGUF file, which dimc does not read", to_onnx},
        {0, "\x89HDF", "an HDF5 file, which dimc does not read", to_onnx},
        {4, "TFL3", "a TensorFlow Lite model, which dimc does not read", to_onnx},
        {4, "ORTM", "in ONNX Runtime's own format, which dimc does not read", "use the .onnx file behind it"},
    };
    bool is_binary = memchr(file->content->data, 0, MIN(file->content->size, 4)); /* as a FlatBuffer is */
    for (int i = 0; i < COUNT(formats); i++)
        if (holds_at(file->content, formats[i].offset, formats[i].mark) && (is_binary || !formats[i].offset))
            refuse(env, STATUS_INVALID, file, formats[i].what, formats[i].help);
}

/* As a `.pdparams` checkpoint is. A pickle opens with the number of its protocol. */
static bool is_pickle(const Blob *content)
{
    const unsigned char *bytes = content->data;
    return content->size >= 2 && bytes[0] == 0x80 && bytes[1] >= 2 && bytes[1] <= 5;
}

/* Its protobuf opens with the length of a block whose index is 0 and whose parent is -1. */
static bool is_paddle_2(const ModelFile *file)
{
    static const char block[] = "\x08\x00\x10\xFF";
    enum { LONGEST_LEAD = 6 + sizeof block };
    const Blob *content = file->content;
    if (holds_at(content, 0, "\x0A") &&
        memmem(content->data, MIN(content->size, LONGEST_LEAD), block, sizeof block - 1))
        return true;
    return first_character(content) != '{' &&
           (is_named(file, ".pdmodel") || (file->path && strcmp(path_base(file->path), "__model__") == 0));
}

static bool holds_tensors(const ModelFile *file)
{
    const Blob *content = file->content;
    return holds_at(content, 0, NPY_MAGIC) || is_named(file, ".safetensors") ||
           is_named(file, ".pdiparams") ||
           safetensors_recognise((FileBytes){file->name, content->data, content->size});
}

static void refuse_lookalikes(Env *env, const ModelFile *file)
{
    const Blob *content = file->content;
    refuse_marked_formats(env, file);
    if (is_paddle_2(file))
        refuse(env, STATUS_UNSUPPORTED, file, "a Paddle 2 program, which dimc does not read",
               "save the model with Paddle 3, which writes a .json program");
    if (holds_tensors(file))
        refuse(env, STATUS_INVALID, file, "a file of tensors, not a model",
               "a model is an .ir file, an ONNX file, or a Paddle program (.json)");
    if (first_character(content) == '<' &&
        memmem(content->data, MIN(content->size, 64), "ir_version", strlen("ir_version")))
        refuse(env, STATUS_UNSUPPORTED, file, "ONNX in text form, which dimc does not read",
               "save it as .onnx, with onnx.save");
    if (first_character(content) == '<')
        refuse(env, STATUS_INVALID, file, "a web page or XML, not a model", "a download may have gone wrong");
    if (is_pickle(content))
        refuse(env, STATUS_INVALID, file, "a Python pickle, not a model",
               "a checkpoint holds no graph; use paddle.jit.save, or export the model to ONNX");
}

/* Protobuf has control characters in its first bytes. Text has none, unless it is UTF-16 or UTF-32. */
static bool looks_like_protobuf(const Blob *content)
{
    const unsigned char *bytes = content->data;
    if (content->size < 2 || bytes[0] == 0 || bytes[1] == 0 || bytes[0] >= 0xFE)
        return false;
    for (size_t at = 0; at < MIN(content->size, 64); at++)
        if (bytes[at] < '\t' || (bytes[at] > '\r' && bytes[at] < ' '))
            return true;
    return false;
}

ModelReader model_reader(Env *env, const ModelFile *file)
{
    enum { ONNX_FIRST_BYTE = 0x08 }; /* the tag of the field ir_version */
    const Blob *content = file->content;
    refuse_lookalikes(env, file);
    if (content->size && *(const char *)content->data == ONNX_FIRST_BYTE)
        return onnx_load;
    if (is_named(file, ".ir"))
        return text_load;
    if (is_named(file, ".onnx") || looks_like_protobuf(content))
        return onnx_load;
    if (is_named(file, ".json") || first_character(content) == '{')
        return paddle_load;
    return text_load;
}
