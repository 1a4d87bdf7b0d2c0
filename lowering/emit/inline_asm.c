/* The user's own assembly. One use of it takes `pack` elements of each operand, and elements narrower than 32
 * bits share registers. LLVM stops the process over a mistake here, so it sees only what has been checked. */
#include "lowering/emit/inline_asm.h"

#include "lowering/emit/scalar_hooks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* One of $0, $1, ...: `lanes` elements of a result or an operand, from element `first` of the pack. */
typedef struct Slot {
    int value, first, lanes;
    Scalar scalar;
    LLVMTypeRef type; /* of the register; NULL for an immediate */
    bool is_tied;     /* an input shares this output's register */
} Slot;

typedef struct Assembly {
    const Code *code;
    MlirOperation op;
    int pack, output_count;
    VEC(Slot) slots; /* outputs first */
    Text constraints;
} Assembly;

static bool add_slots(Assembly *assembly, int index, MlirValue value) {
    const Ir *ir = assembly->code->ir;
    Scalar scalar = ir_scalar(value);
    int bits = scalar_bits(scalar), lanes = bits < 32 ? 32 / bits : 1;
    if (lanes > assembly->pack)
        lanes = assembly->pack;
    if (assembly->pack % lanes != 0)
        return ir_error(ir, assembly->op, "pack=%d does not fill whole registers of %d %s elements",
                        assembly->pack, lanes, scalar_name(scalar));
    for (int first = 0; first < assembly->pack; first += lanes)
        VEC_PUSH(ir->arena, &assembly->slots,
                 (Slot){.value = index, .first = first, .lanes = lanes, .scalar = scalar});
    return true;
}

static bool choose_register(Assembly *assembly, int index, const char *constraint) {
    const Code *code = assembly->code;
    const ScalarHooks *hooks = code->target->scalar_hooks;
    Slot *slot = &assembly->slots.items[index];
    bool is_input = index >= assembly->output_count;
    const char *letter = is_input ? constraint : constraint + (constraint[1] == '&' ? 2 : 1);
    if (is_input && (strcmp(letter, "n") == 0 || strcmp(letter, "i") == 0))
        return true;
    char *end;
    long tied = strtol(letter, &end, 10);
    if (is_input && isdigit((unsigned char)*letter) && !*end) {
        if (tied >= assembly->output_count || assembly->slots.items[tied].is_tied)
            return ir_error(code->ir, assembly->op,
                            "the constraint '%s' must name an output that no other input names", constraint);
        assembly->slots.items[tied].is_tied = true;
        slot->type = assembly->slots.items[tied].type;
    } else {
        const char *known = strlen(letter) == 1 ? strchr(hooks->asm_letters, *letter) : NULL;
        if (!known)
            return ir_error(code->ir, assembly->op,
                            "unknown constraint '%s'; the registers of %s are the letters of '%s'",
                            constraint, code->target->name, hooks->asm_letters);
        Scalar fitting = scalar_bits(slot->scalar) > 32 ? SCALAR_I64 : SCALAR_I32;
        slot->type = code_type(code, hooks->asm_registers ? hooks->asm_registers[known - hooks->asm_letters]
                                                          : fitting);
    }
    int needed = slot->lanes * scalar_bits(slot->scalar), room = code_bits(code, slot->type);
    if (needed > room && (slot->lanes > 1 || !scalar_is_integer(slot->scalar)))
        return ir_error(code->ir, assembly->op,
                        "$%d needs %d bits, but the constraint '%s' is a register of %d", index, needed,
                        constraint, room);
    return true;
}

static bool is_clobber(const char *constraint) {
    return strncmp(constraint, "~{", 2) == 0 && constraint[strlen(constraint) - 1] == '}';
}

static bool read_constraints(Assembly *assembly) {
    const Ir *ir = assembly->code->ir;
    char *rest = arena_printf(ir->arena, "%s", ir_string_attr(assembly->op, "constraints"));
    VEC(const char *) list = {0};
    int outputs = 0;
    bool clobbers_memory = false;
    for (const char *item; (item = strtok_r(rest, ", \t\n", &rest));) {
        clobbers_memory |= strcmp(item, "~{memory}") == 0;
        if (is_clobber(item))
            continue;
        if (*item == '=' && outputs++ < list.count)
            return ir_error(ir, assembly->op,
                            "the output constraint '%s' must come before those of the inputs", item);
        VEC_PUSH(ir->arena, &list, item);
    }
    if (outputs != assembly->output_count || list.count != assembly->slots.count)
        return ir_error(
            ir, assembly->op,
            "with pack=%d this assembly has %d output and %d input registers, but its constraints name %d and %d",
            assembly->pack, assembly->output_count, assembly->slots.count - assembly->output_count, outputs,
            list.count - outputs);
    for (int i = 0; i < list.count; i++) {
        if (!choose_register(assembly, i, list.items[i]))
            return false;
        text_printf(&assembly->constraints, "%s%s", i > 0 ? "," : "", list.items[i]);
    }
    if (clobbers_memory)
        text_printf(&assembly->constraints, ",~{memory}");
    return true;
}

/* After a dollar sign come another, an operand's number with or without braces, or {:uid}. */
static bool check_text(const Assembly *assembly, const char *text) {
    const Ir *ir = assembly->code->ir;
    for (const char *at = strchr(text, '$'); at; at = strchr(at + 2, '$')) {
        if (at[1] == '$' || strncmp(at, "${:uid}", 7) == 0)
            continue;
        bool braced = at[1] == '{';
        const char *digits = at + 1 + braced;
        char *end;
        long number = strtol(digits, &end, 10);
        if (!isdigit((unsigned char)*digits) || (braced && *end != '}' && strncmp(end, ":r}", 3) != 0))
            return ir_error(ir, assembly->op,
                            "in assembly, '$' starts an operand such as $0; write '$$' for a dollar sign");
        if (number >= assembly->slots.count)
            return ir_error(ir, assembly->op, "the assembly uses $%ld, but its last operand is $%d", number,
                            assembly->slots.count - 1);
    }
    return true;
}

/* Elements past `count` are zero. */
static LLVMValueRef pack_input(const Code *code, const Slot *slot, const LLVMValueRef *elements, int first,
                               int count) {
    LLVMValueRef lanes[slot->lanes];
    for (int i = 0; i < slot->lanes; i++)
        lanes[i] = first + i < count ? elements[first + i] : LLVMConstNull(code_type(code, slot->scalar));
    LLVMValueRef packed = code_vector(code, lanes, slot->lanes);
    return slot->type ? code_reinterpret(code, packed, slot->type) : packed;
}

static void unpack_output(const Code *code, const Slot *slot, LLVMValueRef word, LLVMValueRef *elements,
                          int first, int count) {
    LLVMTypeRef type = code_type(code, slot->scalar);
    LLVMValueRef packed =
        code_reinterpret(code, word, slot->lanes > 1 ? LLVMVectorType(type, (unsigned)slot->lanes) : type);
    for (int i = 0; i < slot->lanes && first + i < count; i++)
        elements[first + i] = code_member(code, packed, i);
}

static LLVMTypeRef output_type(const Assembly *assembly) {
    LLVMTypeRef *types = ARENA_NEW(assembly->code->ir->arena, LLVMTypeRef, assembly->output_count);
    for (int i = 0; i < assembly->output_count; i++)
        types[i] = assembly->slots.items[i].type;
    if (assembly->output_count == 1)
        return types[0];
    return LLVMStructTypeInContext(assembly->code->context, types, (unsigned)assembly->output_count, false);
}

static bool read_assembly(Assembly *assembly) {
    enum { MOST_PACKED = 1024 };
    MlirOperation op = assembly->op;
    int64_t pack = ir_int_attr(op, "pack");
    if (pack < 1 || pack > MOST_PACKED)
        return ir_error(assembly->code->ir, op, "pack must be from 1 to %d", MOST_PACKED);
    if (ir_result_count(op) == 0)
        return ir_error(assembly->code->ir, op, "inline assembly needs at least one result");
    assembly->pack = (int)pack;
    for (int i = 0; i < ir_result_count(op); i++)
        if (!add_slots(assembly, i, ir_result(op, i)))
            return false;
    assembly->output_count = assembly->slots.count;
    for (int i = 0; i < ir_operand_count(op); i++)
        if (!add_slots(assembly, i, ir_operand(op, i)))
            return false;
    return read_constraints(assembly) && check_text(assembly, ir_string_attr(op, "asm"));
}

bool emit_inline_asm(const Code *code, MlirOperation op, int count, LLVMValueRef *const *operands,
                     LLVMValueRef *const *results) {
    Assembly assembly = {.code = code, .op = op, .constraints = {.arena = code->ir->arena}};
    if (!read_assembly(&assembly))
        return false;
    const Slot *outputs = assembly.slots.items, *inputs = outputs + assembly.output_count;
    int input_count = assembly.slots.count - assembly.output_count;
    LLVMValueRef *args = ARENA_NEW(code->ir->arena, LLVMValueRef, input_count);
    LLVMTypeRef type = output_type(&assembly);
    AsmKind kind = ir_has_trait(op, TRAIT_PURE) ? ASM_PURE : ASM_ORDERED;
    for (int base = 0; base < count; base += assembly.pack) {
        for (int i = 0; i < input_count; i++) {
            args[i] = pack_input(code, &inputs[i], operands[inputs[i].value], base + inputs[i].first, count);
            if (!inputs[i].type && !LLVMIsAConstantInt(args[i]))
                return ir_error(code->ir, op, "the constraint of $%d needs a constant integer",
                                assembly.output_count + i);
        }
        LLVMValueRef call = code_asm(code, kind, ir_string_attr(op, "asm"), assembly.constraints.chars, type,
                                     input_count, args);
        for (int i = 0; i < assembly.output_count; i++)
            unpack_output(code, &outputs[i], code_member(code, call, i), results[outputs[i].value],
                          base + outputs[i].first, count);
    }
    return true;
}
