#include "frame.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { MARK_BYTES = 12, CHECKED_BYTES = HEADER_BYTES - 4, SCAN_BYTES = 16384, WINDOW_LOG = 17 };

/* A skippable frame's magic number and size, then our own mark. */
static const uint8_t mark[MARK_BYTES] = {0x5b, 0x2a, 0x4d, 0x18, HEADER_BYTES - 8, 0, 0, 0,
                                         'I',  'B',  'T',  'R'};

/* FNV-1a. */
static uint32_t header_checksum(const uint8_t bytes[HEADER_BYTES])
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < CHECKED_BYTES; i++)
        hash = (hash ^ bytes[i]) * 16777619U;
    return hash;
}

static void put(uint8_t **next, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *(*next)++ = (uint8_t)(number >> 8 * i);
}

static uint64_t get(const uint8_t **next, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number |= (uint64_t) * (*next)++ << 8 * i;
    return number;
}

static void write_header(uint8_t bytes[HEADER_BYTES], const struct frame_header *header)
{
    memcpy(bytes, mark, MARK_BYTES);
    uint8_t *next = bytes + MARK_BYTES;
    put(&next, FORMAT_VERSION, 2);
    put(&next, header->kind, 2);
    put(&next, header->size, 4);
    put(&next, header->since_key, 4);
    put(&next, header->run, 8);
    put(&next, header->sequence, 8);
    put(&next, (uint64_t)header->wall, 8);
    put(&next, header_checksum(bytes), 4);
}

static bool read_header(const uint8_t bytes[HEADER_BYTES], struct frame_header *header)
{
    const uint8_t *next = bytes + MARK_BYTES;
    header->version = (uint16_t)get(&next, 2);
    header->kind = (uint16_t)get(&next, 2);
    header->size = (uint32_t)get(&next, 4);
    header->since_key = (uint32_t)get(&next, 4);
    header->run = get(&next, 8);
    header->sequence = get(&next, 8);
    header->wall = (nanoseconds)get(&next, 8);
    return memcmp(bytes, mark, MARK_BYTES) == 0 && get(&next, 4) == header_checksum(bytes) &&
           header->wall >= 0 && is_sound_time((uint64_t)header->wall) &&
           header->sequence >> 62 == 0 && header->since_key <= header->sequence;
}

/* Up to `end`, and ending a block there. */
static void compress_part(ZSTD_CCtx *context, ZSTD_inBuffer *input, size_t end,
                          ZSTD_EndDirective directive, byte_list *out)
{
    input->size = end;
    for (size_t pending = 1; pending;) {
        VECTOR_RESERVE(out, ZSTD_CStreamOutSize());
        ZSTD_outBuffer output = {out->items, out->capacity, out->count};
        pending = ZSTD_compressStream2(context, &output, input, directive);
        out->count = output.pos;
        if (ZSTD_isError(pending)) {
            complain("cannot compress: %s", ZSTD_getErrorName(pending));
            exit(EXIT_FAILURE);
        }
    }
}

void frame_pack(struct frame_header header, const struct body *body, byte_list *out)
{
    out->count = 0;
    bytes_add(out, (uint8_t[HEADER_BYTES]){0}, HEADER_BYTES);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, header.kind == FRAME_KEY ? 5 : 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setPledgedSrcSize(context, body->bytes.count);
    ZSTD_inBuffer input = {.src = body->bytes.items};
    for (size_t i = 0; i < body->cuts.count; i++)
        compress_part(context, &input, body->cuts.items[i], ZSTD_e_flush, out);
    compress_part(context, &input, body->bytes.count, ZSTD_e_end, out);
    ZSTD_freeCCtx(context);
    header.size = (uint32_t)(out->count - HEADER_BYTES);
    write_header(out->items, &header);
}

bool frame_append(int file, off_t *size, const byte_list *frame)
{
    for (size_t done = 0; done < frame->count;) {
        const ssize_t written = write(file, frame->items + done, frame->count - done);
        if (written < 0 && errno != EINTR) {
            const int failure = errno;
            /* If this fails too, readers skip the torn frame. */
            (void)!ftruncate(file, *size);
            errno = failure;
            return false;
        }
        done += (size_t)LARGER(written, 0);
    }
    *size += (off_t)frame->count;
    return true;
}

off_t file_size(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 ? status.st_size : 0;
}

bool frame_starts_file(int file)
{
    uint8_t bytes[MARK_BYTES];
    const ssize_t got = pread(file, bytes, sizeof bytes, 0);
    return got >= 0 && memcmp(bytes, mark, (size_t)got) == 0;
}

bool frame_at(int file, off_t offset, struct frame *frame)
{
    uint8_t bytes[HEADER_BYTES];
    frame->offset = offset;
    return pread(file, bytes, sizeof bytes, offset) == sizeof bytes &&
           read_header(bytes, &frame->header);
}

bool frame_find(int file, off_t from, off_t before, struct frame *frame)
{
    const off_t size = file_size(file);
    uint8_t chunk[SCAN_BYTES + HEADER_BYTES - 1];
    for (; from < SMALLER(before, size); from += SCAN_BYTES) {
        /* What a bad block hides is skipped like any other damage. */
        const ssize_t got = pread(file, chunk, sizeof chunk, from);
        const uint8_t *end = chunk + LARGER(got, 0);
        for (const uint8_t *found = chunk;
             (found = memmem(found, (size_t)(end - found), mark, MARK_BYTES)); found++) {
            frame->offset = from + (found - chunk);
            if (frame->offset < before && end - found >= HEADER_BYTES &&
                read_header(found, &frame->header) && frame_end(frame) <= size)
                return true;
        }
    }
    return false;
}

void frame_bisect(int file, enum frame_order order, uint64_t rank, struct frame *frame)
{
    for (off_t end = file_size(file); end - frame->offset > HEADER_BYTES;) {
        const off_t middle = frame->offset + (end - frame->offset) / 2;
        struct frame next;
        bool found = frame_find(file, middle, end, &next);
        while (found && !frame_is_sample(&next))
            found = frame_find(file, frame_end(&next), end, &next);
        if (found && frame_rank(&next, order) <= rank)
            *frame = next;
        else
            end = middle;
    }
}

static bool decompress(const uint8_t *packed, size_t size, byte_list *body)
{
    const unsigned long long content = ZSTD_getFrameContentSize(packed, size);
    if (content > MOST_BODY_BYTES)
        return false;
    VECTOR_RESERVE(body, content);
    if (ZSTD_decompress(body->items, content, packed, size) != content)
        return false;
    body->count = content;
    return true;
}

bool frame_unpack(int file, const struct frame *frame, byte_list *body)
{
    const size_t size = frame->header.size;
    body->count = 0;
    if (size > MOST_BODY_BYTES || frame_end(frame) > file_size(file))
        return false;
    uint8_t *packed = allocate(size, 1);
    const bool whole = pread(file, packed, size, frame->offset + HEADER_BYTES) == (ssize_t)size &&
                       decompress(packed, size, body);
    free(packed);
    return whole;
}
