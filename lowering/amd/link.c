/* Makes a code object, which is an ELF shared library, from the one relocatable object that LLVM wrote.
 *
 * Nothing is imported and every reference is relative, so linking is only to place the sections, apply the
 * relocations and list the symbols. Each address is also the offset in the file. */
#include "lowering/amd/amd.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

enum { PAGE_BYTES = 4096 };
/* LLVM's AMDGPU guide, "Relocation Records". */
enum { R_AMDGPU_REL32 = 4, R_AMDGPU_REL64 = 5, R_AMDGPU_REL32_LO = 10, R_AMDGPU_REL32_HI = 11 };

typedef enum Part {
    PART_NONE,
    PART_NOTE,
    PART_DYNSYM,
    PART_HASH,
    PART_DYNSTR,
    PART_RODATA,
    PART_TEXT,
    PART_DYNAMIC,
    PART_DATA,
    PART_SYMTAB,
    PART_SHSTRTAB,
    PART_COUNT
} Part;

typedef struct PartSpec {
    const char *name;
    uint32_t type, flags, alignment, entry_bytes;
    Part link;
} PartSpec;

// clang-format off
static const PartSpec part_specs[PART_COUNT] = {
    [PART_NONE]     = {"",          SHT_NULL,     0,                         0,          0,                 PART_NONE},
    [PART_NOTE]     = {".note",     SHT_NOTE,     SHF_ALLOC,                 4,          0,                 PART_NONE},
    [PART_DYNSYM]   = {".dynsym",   SHT_DYNSYM,   SHF_ALLOC,                 8,          sizeof(Elf64_Sym), PART_DYNSTR},
    [PART_HASH]     = {".hash",     SHT_HASH,     SHF_ALLOC,                 4,          4,                 PART_DYNSYM},
    [PART_DYNSTR]   = {".dynstr",   SHT_STRTAB,   SHF_ALLOC,                 1,          0,                 PART_NONE},
    [PART_RODATA]   = {".rodata",   SHT_PROGBITS, SHF_ALLOC,                 64,         0,                 PART_NONE},
    [PART_TEXT]     = {".text",     SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, PAGE_BYTES, 0,                 PART_NONE},
    [PART_DYNAMIC]  = {".dynamic",  SHT_DYNAMIC,  SHF_ALLOC | SHF_WRITE,     PAGE_BYTES, sizeof(Elf64_Dyn), PART_DYNSTR},
    [PART_DATA]     = {".data",     SHT_PROGBITS, SHF_ALLOC | SHF_WRITE,     8,          0,                 PART_NONE},
    [PART_SYMTAB]   = {".symtab",   SHT_SYMTAB,   0,                         8,          sizeof(Elf64_Sym), PART_DYNSTR},
    [PART_SHSTRTAB] = {".shstrtab", SHT_STRTAB,   0,                         1,          0,                 PART_NONE},
};
// clang-format on

typedef struct Segment {
    uint32_t type, flags;
    Part first, last; /* PART_NONE stands for the headers */
    uint32_t alignment;
} Segment;

static const Segment segments[] = {
    {PT_LOAD, PF_R, PART_NONE, PART_RODATA, PAGE_BYTES},
    {PT_LOAD, PF_R | PF_X, PART_TEXT, PART_TEXT, PAGE_BYTES},
    {PT_LOAD, PF_R | PF_W, PART_DYNAMIC, PART_DATA, PAGE_BYTES},
    {PT_DYNAMIC, PF_R | PF_W, PART_DYNAMIC, PART_DYNAMIC, 8},
    {PT_NOTE, PF_R, PART_NOTE, PART_NOTE, 4},
};

typedef struct Linker {
    const Ir *ir;
    const char *object;
    const Elf64_Shdr *inputs;
    int input_count;
    const Elf64_Sym *symbols;
    int symbol_count;
    const Elf64_Shdr *names;
    uint64_t *addresses; /* of each input section */
    Elf64_Shdr outputs[PART_COUNT];
    Text *image;
} Linker;

static Part part_of(const Elf64_Shdr *input) {
    if (!(input->sh_flags & SHF_ALLOC))
        return PART_NONE;
    return input->sh_type == SHT_NOTE        ? PART_NOTE
           : input->sh_flags & SHF_EXECINSTR ? PART_TEXT
           : input->sh_flags & SHF_WRITE     ? PART_DATA
                                             : PART_RODATA;
}

static void append(const Linker *l, const void *bytes, size_t size) {
    text_append(l->image, bytes ? bytes : arena_alloc(l->ir->arena, size), size);
}

static uint64_t align(const Linker *l, uint64_t alignment) {
    append(l, NULL, roundup(l->image->length, MAX(1, alignment)) - l->image->length);
    return l->image->length;
}

static bool is_placed(const Linker *l, const Elf64_Sym *symbol) {
    return symbol->st_shndx < l->input_count && part_of(&l->inputs[symbol->st_shndx]);
}

/* Entry 0 is the null symbol, and the local ones come first, as they do in the object. Returns how many come
 * before the first global one. */
static int write_symbols(const Linker *l, bool with_locals, Text *table) {
    int locals = 1;
    text_append(table, (const char *)l->symbols, sizeof(Elf64_Sym));
    for (int i = 1; i < l->symbol_count; i++) {
        Elf64_Sym symbol = l->symbols[i];
        bool is_local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL;
        if (!is_placed(l, &symbol) || !symbol.st_name || (is_local && !with_locals))
            continue;
        symbol.st_value += l->addresses[symbol.st_shndx];
        symbol.st_shndx = part_of(&l->inputs[symbol.st_shndx]);
        text_append(table, (const char *)&symbol, sizeof symbol);
        locals += is_local;
    }
    return locals;
}

/* One bucket, which chains all the symbols. */
static void write_hash(const Linker *l) {
    uint32_t count = l->outputs[PART_DYNSYM].sh_size / sizeof(Elf64_Sym);
    uint32_t head[] = {1, count, count - 1, STN_UNDEF};
    append(l, head, sizeof head);
    for (uint32_t previous = 0; previous < count - 1; previous++)
        append(l, &previous, sizeof previous);
}

static void write_dynamic(const Linker *l) {
    Elf64_Dyn entries[] = {
        {DT_SYMTAB, {l->outputs[PART_DYNSYM].sh_addr}}, {DT_SYMENT, {sizeof(Elf64_Sym)}},
        {DT_STRTAB, {l->outputs[PART_DYNSTR].sh_addr}}, {DT_STRSZ, {l->outputs[PART_DYNSTR].sh_size}},
        {DT_HASH, {l->outputs[PART_HASH].sh_addr}},     {DT_NULL, {0}},
    };
    append(l, entries, sizeof entries);
}

static void write_section_names(Linker *l) {
    for (Part part = 0; part < PART_COUNT; part++) {
        l->outputs[part].sh_name = l->image->length - l->outputs[PART_SHSTRTAB].sh_offset;
        append(l, part_specs[part].name, strlen(part_specs[part].name) + 1);
    }
}

static void write_inputs(Linker *l, Part part) {
    for (int i = 0; i < l->input_count; i++) {
        const Elf64_Shdr *input = &l->inputs[i];
        if (part_of(input) != part)
            continue;
        l->addresses[i] = align(l, input->sh_addralign);
        append(l, input->sh_type == SHT_NOBITS ? NULL : l->object + input->sh_offset, input->sh_size);
    }
}

static void write_part(Linker *l, Part part) {
    const PartSpec *spec = &part_specs[part];
    Elf64_Shdr *header = &l->outputs[part];
    uint64_t start = align(l, spec->alignment);
    *header = (Elf64_Shdr){.sh_type = spec->type,
                           .sh_flags = spec->flags,
                           .sh_addr = spec->flags ? start : 0,
                           .sh_offset = start,
                           .sh_link = spec->link,
                           .sh_addralign = spec->alignment,
                           .sh_entsize = spec->entry_bytes};
    switch (part) {
    case PART_DYNSYM:
    case PART_SYMTAB: header->sh_info = write_symbols(l, part == PART_SYMTAB, l->image); break;
    case PART_HASH: write_hash(l); break;
    case PART_DYNSTR: append(l, l->object + l->names->sh_offset, l->names->sh_size); break;
    case PART_DYNAMIC: write_dynamic(l); break;
    case PART_SHSTRTAB: write_section_names(l); break;
    default: write_inputs(l, part);
    }
    header->sh_size = l->image->length - start;
}

static bool relocate(const Linker *l, const Elf64_Rela *relocation, uint64_t section) {
    const Elf64_Sym *symbol = &l->symbols[ELF64_R_SYM(relocation->r_info)];
    const char *name = l->object + l->names->sh_offset + symbol->st_name;
    int type = ELF64_R_TYPE(relocation->r_info);
    if (!is_placed(l, symbol))
        return ir_error(l->ir, l->ir->kernel, "the kernel refers to '%s', which nothing defines", name);
    if (type != R_AMDGPU_REL32 && type != R_AMDGPU_REL64 && type != R_AMDGPU_REL32_LO &&
        type != R_AMDGPU_REL32_HI)
        return ir_error(l->ir, l->ir->kernel,
                        "the kernel's reference to '%s' is not relative (relocation %d)", name, type);
    uint64_t place = section + relocation->r_offset;
    uint64_t distance = l->addresses[symbol->st_shndx] + symbol->st_value + relocation->r_addend - place;
    distance >>= type == R_AMDGPU_REL32_HI ? 32 : 0;
    memcpy(l->image->chars + place, &distance, type == R_AMDGPU_REL64 ? sizeof(uint64_t) : sizeof(uint32_t));
    return true;
}

static bool relocate_all(const Linker *l) {
    for (const Elf64_Shdr *input = l->inputs; input < l->inputs + l->input_count; input++) {
        if (input->sh_type != SHT_RELA || !part_of(&l->inputs[input->sh_info]))
            continue;
        const Elf64_Rela *relocations = (const Elf64_Rela *)(l->object + input->sh_offset);
        for (size_t i = 0; i < input->sh_size / sizeof *relocations; i++)
            if (!relocate(l, &relocations[i], l->addresses[input->sh_info]))
                return false;
    }
    return true;
}

/* The object's header already has the chip and the ABI. */
static void write_headers(const Linker *l) {
    Elf64_Ehdr header = *(const Elf64_Ehdr *)l->object;
    header.e_type = ET_DYN;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = COUNT_OF(segments);
    header.e_shoff = align(l, _Alignof(Elf64_Shdr));
    header.e_shnum = PART_COUNT;
    header.e_shstrndx = PART_SHSTRTAB;
    append(l, l->outputs, sizeof l->outputs);
    memcpy(l->image->chars, &header, sizeof header);
    for (int i = 0; i < COUNT_OF(segments); i++) {
        const Segment *segment = &segments[i];
        const Elf64_Shdr *last = &l->outputs[segment->last];
        uint64_t start = l->outputs[segment->first].sh_offset, size = last->sh_offset + last->sh_size - start;
        Elf64_Phdr entry = {segment->type, segment->flags, start, start,
                            start,         size,           size,  segment->alignment};
        memcpy(l->image->chars + header.e_phoff + i * sizeof entry, &entry, sizeof entry);
    }
}

bool amd_link_object(const Ir *ir, const char *object, Text *out_image) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object;
    Linker l = {ir, object, (const Elf64_Shdr *)(object + header->e_shoff), header->e_shnum,
                .image = out_image};
    const Elf64_Shdr *table = l.inputs;
    while (table->sh_type != SHT_SYMTAB)
        table++;
    l.symbols = (const Elf64_Sym *)(object + table->sh_offset);
    l.symbol_count = (int)(table->sh_size / sizeof(Elf64_Sym));
    l.names = &l.inputs[table->sh_link];
    l.addresses = ARENA_NEW(ir->arena, uint64_t, l.input_count);

    *out_image = (Text){.arena = ir->arena};
    append(&l, NULL, sizeof(Elf64_Ehdr) + COUNT_OF(segments) * sizeof(Elf64_Phdr));
    for (Part part = PART_NOTE; part < PART_COUNT; part++)
        write_part(&l, part);
    /* The exported symbols came before the code, so only now do they have addresses. */
    Text exported = {.arena = ir->arena};
    write_symbols(&l, false, &exported);
    memcpy(out_image->chars + l.outputs[PART_DYNSYM].sh_offset, exported.chars, exported.length);
    write_headers(&l);
    return relocate_all(&l);
}
