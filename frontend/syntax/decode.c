/* Turns a file as it was saved into a Source: UTF-8, with no byte order mark, and lines that end in "\n". */
#include "frontend/syntax/parser.h"

#include <iconv.h>
#include <string.h>
#include <utf8proc.h>

static const char utf8_mark[] = "\xEF\xBB\xBF";
static const char encoding_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

/* Encodings that iconv knows by another name, by how Python's names for them start: `utf-8-sig` is one. */
static const struct {
    const char *prefix, *iconv_name;
} encoding_aliases[] = {
    {"utf-8", "utf8"}, {"cp65001", "utf8"},        {"iso-latin-1", "latin1"}, {"shift-jis", "cp932"},
    {"sjis", "cp932"}, {"mac-roman", "macintosh"}, {"latin-1", "latin1"},
};

typedef struct Decoder {
    Diags *diags;
    const char *path;
    int first_line;
    Text text;
} Decoder;

static const Source *add_source(const Decoder *decoder) {
    return diag_add_source(decoder->diags, decoder->path, decoder->text.chars, decoder->text.length,
                           decoder->first_line);
}

/* Registers the text as it stands, for an error to point into. */
static Span blame(const Decoder *decoder, const char *at, size_t length) {
    uint32_t offset = at - decoder->text.chars;
    return (Span){add_source(decoder), offset, offset + length};
}

static void append_with_plain_newlines(Text *text, const char *bytes, size_t length) {
    const char *end = bytes + length;
    for (const char *cr; (cr = memchr(bytes, '\r', end - bytes)); bytes = cr + 1) {
        text_append(text, bytes, cr - bytes);
        if (cr + 1 == end || cr[1] != '\n')
            text_append(text, "\n", 1);
    }
    text_append(text, bytes, end - bytes);
}

/* By the byte order mark, or else by the zero half of the first two characters. */
static bool is_wide_text(const char *bytes, size_t length) {
    if (length >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0))
        return true;
    if (length < 4)
        return false;
    return (!bytes[0] && !bytes[2] && bytes[3]) || (bytes[0] && !bytes[1] && !bytes[3]);
}

static bool check_no_zero_byte(const Decoder *decoder) {
    const Text *text = &decoder->text;
    if (is_wide_text(text->chars, text->length))
        return diag_error(decoder->diags, blame(decoder, text->chars, 0),
                          "this file is saved as UTF-16 or UTF-32; save it as UTF-8");
    const char *zero = memchr(text->chars, 0, text->length);
    return !zero || diag_error(decoder->diags, blame(decoder, zero, 1),
                               "source text cannot contain a NUL byte; is this a binary file?");
}

/* The name after `coding:` in a comment that stands alone on one of the first two lines (PEP 263). */
static const char *find_declared_encoding(const char *text) {
    for (int line = 0; line < 2; line++) {
        text += strspn(text, " \t\f");
        const char *end = strchrnul(text, '\n');
        if (*text != '#' && text != end)
            return NULL;
        while ((text = memmem(text, end - text, "coding", strlen("coding")))) {
            text += strlen("coding");
            if (*text != ':' && *text != '=')
                continue;
            const char *name = text + 1 + strspn(text + 1, " \t");
            if (strspn(name, encoding_characters))
                return name;
        }
        text = *end ? end + 1 : end;
    }
    return NULL;
}

/* Python ignores case, and takes '_' for '-'. */
static const char *iconv_name(Arena *arena, const char *declared, size_t length) {
    char *name = arena_copy(arena, declared, length);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : utf8proc_tolower(*at));
    for (int i = 0; i < COUNT_OF(encoding_aliases); i++)
        if (strncmp(name, encoding_aliases[i].prefix, strlen(encoding_aliases[i].prefix)) == 0)
            return encoding_aliases[i].iconv_name;
    return name;
}

static bool convert(Decoder *decoder, iconv_t converter) {
    enum { MAX_UTF8_BYTES = 4 };
    Text *text = &decoder->text;
    size_t input_left = text->length, capacity = MAX_UTF8_BYTES * text->length, output_left = capacity;
    char *input = text->chars, *converted = arena_alloc(text->arena, capacity + 1), *output = converted;
    if (iconv(converter, &input, &input_left, &output, &output_left) == (size_t)-1)
        return diag_error(decoder->diags, blame(decoder, input, 1),
                          "byte 0x%02x is not valid in the encoding that this file declares",
                          (uint8_t)*input);
    *text = (Text){text->arena, converted, output - converted, capacity + 1};
    return true;
}

static bool apply_declared_encoding(Decoder *decoder, bool has_utf8_mark) {
    const char *declared = find_declared_encoding(decoder->text.chars);
    if (!declared)
        return true;
    int length = (int)strspn(declared, encoding_characters);
    const char *name = iconv_name(decoder->text.arena, declared, length);
    if (strcmp(name, "utf8") == 0)
        return true;
    if (has_utf8_mark)
        return diag_error(decoder->diags, blame(decoder, declared, length),
                          "this file declares the encoding '%.*s', but starts with UTF-8's byte order mark",
                          length, declared);
    iconv_t converter = iconv_open("UTF-8", name);
    if (converter == (iconv_t)-1)
        return diag_error(decoder->diags, blame(decoder, declared, length),
                          "unknown encoding '%.*s'; save the file as UTF-8", length, declared);
    bool converted = convert(decoder, converter);
    iconv_close(converter);
    return converted;
}

static bool check_utf8(const Decoder *decoder) {
    const char *end = decoder->text.chars + decoder->text.length;
    for (const char *at = decoder->text.chars; at < end;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)at, end - at, &code);
        if (size <= 0)
            return diag_error(decoder->diags, blame(decoder, at, 1),
                              "byte 0x%02x is not valid UTF-8; save the file as UTF-8, or name its encoding "
                              "on the first line, as in '# coding: latin-1'",
                              (uint8_t)*at);
        at += size;
    }
    return true;
}

const Source *syntax_decode(Diags *diags, const char *path, const char *bytes, size_t length, int first_line,
                            bool is_file) {
    Decoder decoder = {diags, path, first_line, {.arena = diags->arena}};
    if (length > LIMIT_FILE_BYTES) {
        text_append(&decoder.text, "", 0);
        diag_error(diags, blame(&decoder, decoder.text.chars, 0),
                   "this source is larger than the limit of %d MiB", LIMIT_FILE_BYTES >> 20);
        return NULL;
    }
    size_t mark = strlen(utf8_mark);
    if (length < mark || memcmp(bytes, utf8_mark, mark) != 0)
        mark = 0;
    append_with_plain_newlines(&decoder.text, bytes + mark, length - mark);
    if (!check_no_zero_byte(&decoder) || (is_file && !apply_declared_encoding(&decoder, mark != 0)) ||
        !check_utf8(&decoder))
        return NULL;
    return add_source(&decoder);
}
