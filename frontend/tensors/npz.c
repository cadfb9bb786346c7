#include "frontend/tensors/npz.h"

#include "base/path.h"
#include "frontend/tensors/npy.h"

#include <limits.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

/* The signatures and the sizes of ZIP's records, and the places of their fields. */
enum { END_MARK = 0x06054b50, END_SIZE = 22, END_COUNT = 10, END_DIRECTORY = 16, LONGEST_COMMENT = 0xFFFF };
enum {
    LOCATOR_MARK = 0x07064b50,
    LOCATOR_SIZE = 20,
    LOCATOR_END = 8,
    END64_COUNT = 32,
    END64_DIRECTORY = 48
};
enum { ENTRY_MARK = 0x02014b50, ENTRY_SIZE = 46, ENTRY_FLAGS = 8, ENTRY_METHOD = 10, ENTRY_CHECKSUM = 16 };
enum {
    ENTRY_PACKED = 20,
    ENTRY_PLAIN = 24,
    ENTRY_NAME = 28,
    ENTRY_EXTRA = 30,
    ENTRY_COMMENT = 32,
    ENTRY_LOCAL = 42
};
enum { LOCAL_SIZE = 30, LOCAL_NAME = 26, LOCAL_EXTRA = 28 };
enum { ZIP64_FIELD = 1, ENCRYPTED = 1, STORED = 0, BEST_DEFLATE_RATIO = 1032 };

typedef struct Member {
    const char *name;
    uint64_t plain_size, packed_size, local_at, checksum, method;
} Member;

static uint64_t find_directory(Env *env, FileBytes file, uint64_t *count)
{
    for (uint64_t back = END_SIZE; back <= MIN(file.size, END_SIZE + LONGEST_COMMENT); back++) {
        uint64_t end = file.size - back;
        if (file_integer(env, file, end, 4) != END_MARK)
            continue;
        if (end < LOCATOR_SIZE || file_integer(env, file, end - LOCATOR_SIZE, 4) != LOCATOR_MARK) {
            *count = file_integer(env, file, end + END_COUNT, 2);
            return file_integer(env, file, end + END_DIRECTORY, 4);
        }
        uint64_t end64 = file_integer(env, file, end - LOCATOR_SIZE + LOCATOR_END, 8);
        FileBytes record = file_part(env, file, end64, END64_DIRECTORY + 8);
        *count = file_integer(env, record, END64_COUNT, 8);
        return file_integer(env, record, END64_DIRECTORY, 8);
    }
    fail_in_file(env, file, "is cut short, or no .npz file: it has no ZIP directory");
}

/* A number that does not fit in 32 bits reads as all ones, and stands in an extra field. */
static void read_wide_fields(Env *env, FileBytes extra, Member *member)
{
    uint64_t *const numbers[] = {&member->plain_size, &member->packed_size, &member->local_at};
    for (uint64_t at = 0; at + 4 <= extra.size; at += 4 + file_integer(env, extra, at + 2, 2)) {
        if (file_integer(env, extra, at, 2) != ZIP64_FIELD)
            continue;
        for (int i = 0, taken = 0; i < COUNT(numbers); i++)
            if (*numbers[i] == UINT32_MAX)
                *numbers[i] = file_integer(env, extra, at + 4 + 8 * (uint64_t)taken++, 8);
    }
}

static Member read_entry(Arena *arena, FileBytes file, uint64_t *at)
{
    Env *env = arena->env;
    FileBytes entry = file_part(env, file, *at, ENTRY_SIZE);
    if (file_integer(env, entry, 0, 4) != ENTRY_MARK)
        fail_in_file(env, file, "has a damaged ZIP directory");
    if (file_integer(env, entry, ENTRY_FLAGS, 2) & ENCRYPTED)
        fail_in_file(env, file, "is encrypted");
    FileBytes name = file_part(env, file, *at + ENTRY_SIZE, file_integer(env, entry, ENTRY_NAME, 2));
    FileBytes extra =
        file_part(env, file, *at + ENTRY_SIZE + name.size, file_integer(env, entry, ENTRY_EXTRA, 2));
    Member member = {
        .name = arena_string(arena, name.data, name.size),
        .plain_size = file_integer(env, entry, ENTRY_PLAIN, 4),
        .packed_size = file_integer(env, entry, ENTRY_PACKED, 4),
        .local_at = file_integer(env, entry, ENTRY_LOCAL, 4),
        .checksum = file_integer(env, entry, ENTRY_CHECKSUM, 4),
        .method = file_integer(env, entry, ENTRY_METHOD, 2),
    };
    read_wide_fields(env, extra, &member);
    *at += ENTRY_SIZE + name.size + extra.size + file_integer(env, entry, ENTRY_COMMENT, 2);
    return member;
}

static void *allocate_for_zlib(void *env, unsigned count, unsigned size)
{
    return env_try_alloc(env, (size_t)count * size);
}

static void release_for_zlib(void *env, void *block)
{
    env_free(env, block);
}

static FileBytes inflated(Arena *arena, FileBytes packed, uint64_t size)
{
    Env *env = arena->env;
    if (size / BEST_DEFLATE_RATIO > packed.size)
        fail_in_file(env, packed, "is damaged: %zu bytes cannot unpack to %llu", packed.size,
                     (unsigned long long)size);
    Bytef *plain = arena_alloc(arena, size, 1);
    z_stream stream = {.next_in = packed.data,
                       .next_out = plain,
                       .zalloc = allocate_for_zlib,
                       .zfree = release_for_zlib,
                       .opaque = env};
    int result = inflateInit2(&stream, -MAX_WBITS);
    while (result == Z_OK) {
        stream.avail_in = (uInt)MIN(packed.size - stream.total_in, UINT_MAX);
        stream.avail_out = (uInt)MIN(size - stream.total_out, UINT_MAX);
        result = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    if (result == Z_MEM_ERROR)
        fail_as(env, STATUS_NO_MEMORY, "out of memory: cannot unpack '%.400s'", packed.name);
    if (result != Z_STREAM_END || stream.total_out != size)
        fail_in_file(env, packed, "is damaged: it does not unpack");
    return (FileBytes){packed.name, plain, size};
}

static FileBytes member_content(Arena *arena, FileBytes file, const Member *member)
{
    Env *env = arena->env;
    FileBytes local = file_part(env, file, member->local_at, LOCAL_SIZE);
    uint64_t lead =
        LOCAL_SIZE + file_integer(env, local, LOCAL_NAME, 2) + file_integer(env, local, LOCAL_EXTRA, 2);
    FileBytes content = file_part(env, file, member->local_at + lead, member->packed_size);
    content.name = arena_format(arena, "%s:%s", file.name, member->name);
    if (member->method == Z_DEFLATED)
        content = inflated(arena, content, member->plain_size);
    else if (member->method != STORED)
        fail_in_file(env, content, "is packed by a method that NumPy does not use (%d)", (int)member->method);
    if (crc32_z(0, content.data, content.size) != member->checksum)
        fail_in_file(env, content, "is damaged: its checksum is wrong");
    return content;
}

NamedTensors npz_read(Arena *arena, FileBytes file)
{
    VEC(NamedTensor) tensors = {0};
    uint64_t count, at = find_directory(arena->env, file, &count), packed_total = 0;
    for (uint64_t i = 0; i < count; i++) {
        Member member = read_entry(arena, file, &at);
        if (!path_has_extension(member.name, ".npy"))
            fail_in_file(arena->env, file, "is a ZIP archive, but no .npz file: it holds '%.200s'",
                         member.name);
        /* Members that overlap could unpack to any multiple of the file's size. */
        packed_total += MIN(member.packed_size, file.size);
        if (packed_total > file.size)
            fail_in_file(arena->env, file, "has a damaged ZIP directory");
        Tensor tensor = npy_read(arena, member_content(arena, file, &member));
        PUSH(arena, &tensors, (NamedTensor){path_with_extension(arena, member.name, ""), tensor});
    }
    return (NamedTensors){tensors.items, tensors.count};
}
