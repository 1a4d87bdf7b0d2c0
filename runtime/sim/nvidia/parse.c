/* The syntax of PTX statements (PTX ISA chapter 4): blocks, registers, labels, guards and operands. */
#include "runtime/sim/nvidia/ptx.h"
#include "runtime/sim/rewrite.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 64, MAX_REGISTERS = 1 << 14, QUOTED_CHARS = 24 };

/* A register or a label. */
typedef struct Name {
    int number; /* of its slot, or of its instruction */
    bool is_predicate;
} Name;

typedef struct Scope {
    struct Scope *outer;
    Table names; /* labels end in `:` */
} Scope;

typedef struct Branch {
    int instruction;
    const char *label;
    const Scope *scope;
} Branch;

typedef struct Parser {
    Rewriter *rewriter;
    Arena *arena, *scratch;
    const char *at;
    int depth;
    Scope *scope;
    VEC(Branch) branches;
    PtxProgram *program;
} Parser;

typedef VEC(PtxValue) Values;

/* Tokens */

static char peek(Parser *parser) {
    for (;;) {
        while (isspace((unsigned char)*parser->at))
            parser->at++;
        const char *end = NULL;
        if (sim_starts_with(parser->at, "//"))
            parser->at = strchrnul(parser->at, '\n');
        else if (sim_starts_with(parser->at, "/*") && (end = strstr(parser->at + 2, "*/")))
            parser->at = end + 2;
        else
            return *parser->at;
    }
}

static bool accept(Parser *parser, const char *token) {
    peek(parser);
    if (!sim_starts_with(parser->at, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static bool expected(Parser *parser, const char *what) {
    return sim_refuse(parser->rewriter, "the simulator cannot read this PTX: it expects %s at '%.*s'", what,
                      QUOTED_CHARS, parser->at);
}

static bool expect(Parser *parser, const char *token) {
    return accept(parser, token) || expected(parser, arena_printf(parser->scratch, "'%s'", token));
}

static bool is_word_char(char c) {
    return isalnum((unsigned char)c) || (c && strchr("_$%.", c));
}

/* A name, or an opcode with its modifiers. Empty if none comes next. */
static char *take_word(Parser *parser) {
    peek(parser);
    const char *start = parser->at;
    while (is_word_char(*parser->at) || sim_starts_with(parser->at, "::"))
        parser->at += *parser->at == ':' ? 2 : 1;
    return arena_copy(parser->scratch, start, parser->at - start);
}

/* Names */

static void define(Parser *parser, const char *spelling, Name name) {
    table_insert(&parser->scope->names, spelling, strlen(spelling),
                 arena_copy(parser->scratch, &name, sizeof name));
}

static const Name *look_up(const Scope *scope, const char *name) {
    const Name *found = NULL;
    for (; scope && !found; scope = scope->outer)
        found = table_find(&scope->names, name, strlen(name));
    return found;
}

static const char *label_key(Parser *parser, const char *name) {
    return arena_printf(parser->scratch, "%s:", name);
}

static void open_scope(Parser *parser) {
    Scope *scope = ARENA_NEW(parser->scratch, Scope, 1);
    *scope = (Scope){parser->scope, {.arena = parser->scratch}};
    parser->scope = scope;
}

/* Constants */

/* From the loosest to the tightest. */
static const char *const binary_operators[] = {"|", "^", "&", "<<", ">>", "+", "-", "*"};
static const int precedences[] = {1, 2, 3, 4, 4, 5, 5, 6};

static uint64_t apply(char operator, uint64_t x, uint64_t y) {
    switch (operator) {
    case '|': return x | y;
    case '^': return x ^ y;
    case '&': return x & y;
    case '<': return x << y % 64;
    case '>': return (int64_t)x >> y % 64;
    case '+': return x + y;
    case '-': return x - y;
    default: return x * y;
    }
}

static bool parse_integer(Parser *parser, int least_precedence, uint64_t *out);

static bool parse_integer_term(Parser *parser, uint64_t *out) {
    char first = peek(parser);
    if (accept(parser, "("))
        return parse_integer(parser, 0, out) && expect(parser, ")");
    if (first && strchr("+-~!", first)) {
        parser->at++;
        if (!parse_integer(parser, INT32_MAX, out))
            return false;
        *out = first == '-' ? -*out : first == '~' ? ~*out : first == '!' ? !*out : *out;
        return true;
    }
    if (!isdigit((unsigned char)first))
        return expected(parser, "an operand");
    char *end;
    *out = accept(parser, "0b") || accept(parser, "0B") ? strtoull(parser->at, &end, 2)
                                                        : strtoull(parser->at, &end, 0);
    parser->at = end + (*end == 'U');
    return true;
}

static bool parse_integer(Parser *parser, int least_precedence, uint64_t *out) {
    if (++parser->depth > MAX_NESTING)
        return expected(parser, "less nesting");
    if (!parse_integer_term(parser, out))
        return false;
    for (int i = 0; i < COUNT_OF(binary_operators); i++) {
        if (precedences[i] < least_precedence || !accept(parser, binary_operators[i]))
            continue;
        uint64_t right;
        if (!parse_integer(parser, precedences[i] + 1, &right))
            return false;
        *out = apply(*binary_operators[i], *out, right);
        i = -1;
    }
    parser->depth--;
    return true;
}

/* Returns false, having read nothing, if no float comes next. */
static bool accept_float(Parser *parser, PtxValue *out) {
    const char *digits = parser->at + (*parser->at == '-');
    char *end;
    double value;
    if (digits[0] == '0' && digits[1] && strchr("fFdD", digits[1])) {
        uint64_t bits = strtoull(digits + 2, &end, 16);
        if (digits == parser->at && tolower(digits[1]) == 'f' && isnan(float_decode(&float_f32, bits))) {
            *out = (PtxValue){.slot = PTX_CONSTANT, .bits = bits}; /* as a double it would lose its payload */
            parser->at = end;
            return true;
        }
        value = float_decode(tolower(digits[1]) == 'f' ? &float_f32 : &float_f64, bits);
    } else {
        char after = digits[strspn(digits, "0123456789")];
        if (!isdigit((unsigned char)*digits) || !after || !strchr(".eE", after))
            return false;
        locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
        value = strtod_l(digits, &end, plain);
        freelocale(plain);
    }
    uint64_t bits = float_encode(&float_f64, digits == parser->at ? value : -value, ROUND_EVEN, false);
    *out = (PtxValue){.slot = PTX_CONSTANT, .is_float = true, .bits = bits};
    parser->at = end;
    return true;
}

/* Operands */

static bool resolve_name(Parser *parser, const char *name, PtxValue *out) {
    const Name *found = look_up(parser->scope, name);
    int special = sim_ptx_find_special(name);
    if (found)
        *out = (PtxValue){.slot = found->number, .is_predicate = found->is_predicate};
    else if (special >= 0)
        *out = (PtxValue){.slot = PTX_SPECIAL, .bits = special};
    else if (strcmp(name, "_") != 0)
        return sim_refuse(parser->rewriter, "the simulator does not know the PTX register '%s'", name);
    return true;
}

static bool parse_value(Parser *parser, PtxValue *out) {
    *out = (PtxValue){.slot = PTX_CONSTANT};
    bool negated = accept(parser, "!"), ok = true;
    char first = peek(parser);
    if (first == '#') {
        char *end;
        out->is_predicate = parser->at[1] == 'p';
        unsigned long slot = strtoul(parser->at + 1 + out->is_predicate, &end, 10);
        if (slot >= (unsigned)parser->program->slot_count)
            return expected(parser, "an operand");
        out->slot = (int)slot;
        parser->at = end;
    } else if (is_word_char(first) && !isdigit((unsigned char)first)) {
        ok = resolve_name(parser, take_word(parser), out);
    } else if (!accept_float(parser, out)) {
        ok = parse_integer(parser, 0, &out->bits);
    }
    if (ok && negated && out->slot != PTX_CONSTANT && !out->is_predicate)
        return sim_refuse(parser->rewriter, "this PTX has a '!' before a register that is no predicate");
    if (negated && out->slot == PTX_CONSTANT)
        out->bits = !out->bits;
    out->negated = negated;
    return ok;
}

static bool parse_values(Parser *parser, Values *values) {
    bool is_vector = accept(parser, "{");
    do {
        PtxValue value;
        if (!parse_value(parser, &value))
            return false;
        VEC_PUSH(parser->arena, values, value);
    } while (accept(parser, is_vector ? "," : "|"));
    return !is_vector || expect(parser, "}");
}

static bool parse_operand(Parser *parser, PtxOperand *out) {
    Values values = {0};
    bool is_address = accept(parser, "[");
    uint64_t offset = 0;
    if (!parse_values(parser, &values))
        return false;
    if (is_address) {
        if ((peek(parser) == '+' || peek(parser) == '-') && !parse_integer(parser, 0, &offset))
            return false;
        if ((accept(parser, ",") && !parse_values(parser, &values)) || !expect(parser, "]"))
            return false;
    }
    *out = (PtxOperand){values.items, values.count, is_address, (int64_t)offset};
    return true;
}

/* Statements */

static bool end_statement(Parser *parser) {
    return !peek(parser) || expect(parser, ";");
}

static bool parse_registers(Parser *parser, const char *directive) {
    const char *type = directive[strlen(".reg")] ? directive + strlen(".reg") : take_word(parser);
    if (*type != '.' || !sim_ptx_find_type(type + 1))
        return sim_refuse(parser->rewriter, "the simulator does not model PTX registers of type '%s'", type);
    bool is_predicate = !strcmp(type, ".pred");
    do {
        const char *name = take_word(parser);
        uint64_t count = 0;
        if (!*name)
            return expected(parser, "a register's name");
        if (!accept(parser, "<"))
            define(parser, name, (Name){parser->program->slot_count++, is_predicate});
        else if (!parse_integer_term(parser, &count) || !expect(parser, ">"))
            return false;
        if (count > MAX_REGISTERS || parser->program->slot_count > MAX_REGISTERS)
            return expected(parser, "fewer registers");
        for (int i = 0; i < (int)count; i++)
            define(parser, arena_printf(parser->scratch, "%s%d", name, i),
                   (Name){parser->program->slot_count++, is_predicate});
    } while (accept(parser, ","));
    return end_statement(parser);
}

static bool parse_operands(Parser *parser, PtxInstruction *in) {
    if (!peek(parser) || peek(parser) == ';')
        return true;
    do {
        if (in->operand_count == PTX_MAX_OPERANDS)
            return expected(parser, "';'");
        if (!parse_operand(parser, &in->operands[in->operand_count++]))
            return false;
    } while (accept(parser, ","));
    return true;
}

static bool parse_instruction(Parser *parser, const char *opcode, PtxValue guard) {
    PtxInstruction in = {.guard = guard};
    if (!strcmp(opcode, "bra") || sim_starts_with(opcode, "bra.")) {
        Branch branch = {parser->program->instructions.count, take_word(parser), parser->scope};
        VEC_PUSH(parser->scratch, &parser->branches, branch);
    } else if (!parse_operands(parser, &in)) {
        return false;
    }
    if (!sim_ptx_decode(parser->rewriter, opcode, &in))
        return false;
    VEC_PUSH(parser->arena, &parser->program->instructions, in);
    return end_statement(parser);
}

static bool parse_statement(Parser *parser) {
    if (accept(parser, ";"))
        return true;
    if (accept(parser, "{")) {
        open_scope(parser);
        return true;
    }
    if (parser->scope->outer && accept(parser, "}")) {
        parser->scope = parser->scope->outer;
        return true;
    }
    PtxValue guard = {.slot = PTX_CONSTANT, .bits = 1};
    if (accept(parser, "@") && !parse_value(parser, &guard))
        return false;
    const char *word = take_word(parser);
    if (!*word)
        return expected(parser, "an instruction");
    if (accept(parser, ":")) {
        define(parser, label_key(parser, word), (Name){.number = parser->program->instructions.count});
        return true;
    }
    if (!strcmp(word, ".pragma")) {
        parser->at = strchrnul(parser->at, ';');
        return true;
    }
    if (*word == '.' && !sim_starts_with(word, ".reg"))
        return sim_refuse(parser->rewriter, "the simulator does not model the PTX directive '%s'", word);
    return *word == '.' ? parse_registers(parser, word) : parse_instruction(parser, word, guard);
}

static bool resolve_branches(Parser *parser) {
    VEC_EACH(branch, &parser->branches) {
        const Name *target = look_up(branch->scope, label_key(parser, branch->label));
        if (!target)
            return sim_refuse(parser->rewriter,
                              "the PTX label '%s' is not in the same assembly as its branch", branch->label);
        parser->program->instructions.items[branch->instruction].target = target->number;
    }
    return true;
}

const PtxProgram *sim_ptx_parse(Rewriter *rewriter, const char *text, int slot_count) {
    Arena *arena = &rewriter->kernel->arena;
    Parser parser = {.rewriter = rewriter,
                     .arena = arena,
                     .scratch = rewriter->scratch,
                     .at = text,
                     .program = ARENA_NEW(arena, PtxProgram, 1)};
    parser.program->slot_count = slot_count;
    open_scope(&parser);
    while (peek(&parser))
        if (!parse_statement(&parser))
            return NULL;
    return resolve_branches(&parser) ? parser.program : NULL;
}
