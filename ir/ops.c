#include "ir/ops.h"

#include "ir/types.h"

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <mlir-c/BuiltinAttributes.h>
#include <pthread.h>
#include <string.h>

enum {
    MANY = INT_MAX,
    PURE = TRAIT_PURE,
    MAP = TRAIT_PURE | TRAIT_ELEMENTWISE,
    COMMUTES = TRAIT_COMMUTES,
    COSTLY = TRAIT_COSTLY,
    VIEW = TRAIT_VIEW,
    READS = TRAIT_READS,
    WRITES = TRAIT_WRITES,
    ACTS = TRAIT_ACTS,
    NESTED = TRAIT_NESTED,
    TERMINATOR = TRAIT_TERMINATOR,
};

static const OpInfo op_table[OP_COUNT] = {
    {"", 0, 0, 0},
#define OP(enumerator, ...) {__VA_ARGS__},
#include "ir/ops.def"
#undef OP
};

const OpInfo *ir_op_info(Opcode opcode) {
    return &op_table[opcode];
}

/* Opcodes by the hash of their names, filled in once. Passes ask for little else as often. */
enum { NAME_SLOTS = 1024 };
static uint8_t opcode_slots[NAME_SLOTS];
static pthread_once_t opcode_slots_once = PTHREAD_ONCE_INIT;

static uint8_t *find_slot(MlirStringRef name) {
    /* Every name is longer than this, and nearly all differ in it or in their length. */
    uint32_t ending;
    memcpy(&ending, name.data + name.length - sizeof ending, sizeof ending);
    uint32_t hash = (ending + (uint32_t)name.length) * 0x9E3779B1U >> 16;
    for (;; hash++) {
        uint8_t *slot = &opcode_slots[hash % NAME_SLOTS];
        const char *known = op_table[*slot].name;
        if (*slot == OP_NONE || (strncmp(known, name.data, name.length) == 0 && !known[name.length]))
            return slot;
    }
}

static void fill_opcode_slots(void) {
    for (int opcode = 1; opcode < OP_COUNT; opcode++)
        *find_slot(ir_string_ref(op_table[opcode].name)) = opcode;
}

Opcode ir_opcode(MlirOperation op) {
    if (!op.ptr)
        return OP_NONE;
    pthread_once(&opcode_slots_once, fill_opcode_slots);
    return *find_slot(mlirIdentifierStr(mlirOperationGetName(op)));
}

bool ir_has_trait(MlirOperation op, unsigned traits) {
    Opcode opcode = ir_opcode(op);
    unsigned own = op_table[opcode].traits;
    if ((opcode == OP_LOAD || opcode == OP_INLINE_ASM) && ir_int_attr(op, "volatile"))
        own = (own & ~TRAIT_PURE) | TRAIT_ACTS;
    return own & traits;
}

static MlirAttribute find_attr(MlirOperation op, const char *name) {
    return mlirOperationGetAttributeByName(op, ir_string_ref(name));
}

bool ir_has_attr(MlirOperation op, const char *name) {
    return find_attr(op, name).ptr;
}

int64_t ir_int_attr(MlirOperation op, const char *name) {
    MlirAttribute attr = find_attr(op, name);
    return attr.ptr ? mlirIntegerAttrGetValueInt(attr) : 0;
}

const char *ir_string_attr(MlirOperation op, const char *name) {
    MlirAttribute attr = find_attr(op, name);
    /* MLIR stores a zero byte after every string that is not empty. */
    MlirStringRef value = attr.ptr ? mlirStringAttrGetValue(attr) : (MlirStringRef){0};
    return value.length ? value.data : "";
}

bool ir_string_attr_is(MlirOperation op, const char *name, const char *value) {
    return strcmp(ir_string_attr(op, name), value) == 0;
}

int ir_array_attr(MlirOperation op, const char *name, int *out_values, int capacity) {
    MlirAttribute attr = find_attr(op, name);
    int count = attr.ptr ? (int)mlirDenseArrayGetNumElements(attr) : 0;
    assert(count <= capacity);
    for (int i = 0; i < count; i++)
        out_values[i] = mlirDenseI32ArrayGetElement(attr, i);
    return count;
}

void ir_set_int_attr(MlirOperation op, const char *name, int64_t value) {
    MlirType type = ir_scalar_type(mlirOperationGetContext(op), SCALAR_I64);
    mlirOperationSetAttributeByName(op, ir_string_ref(name), mlirIntegerAttrGet(type, value));
}

void ir_set_string_attr(MlirOperation op, const char *name, const char *value) {
    MlirAttribute attr = mlirStringAttrGet(mlirOperationGetContext(op), ir_string_ref(value));
    mlirOperationSetAttributeByName(op, ir_string_ref(name), attr);
}

void ir_set_array_attr(MlirOperation op, const char *name, const int *values, int count) {
    MlirAttribute attr = mlirDenseI32ArrayGet(mlirOperationGetContext(op), count, values);
    mlirOperationSetAttributeByName(op, ir_string_ref(name), attr);
}

void ir_copy_attrs(MlirOperation to, MlirOperation from) {
    for (intptr_t i = 0; i < mlirOperationGetNumAttributes(from); i++) {
        MlirNamedAttribute attr = mlirOperationGetAttribute(from, i);
        mlirOperationSetAttributeByName(to, mlirIdentifierStr(attr.name), attr.attribute);
    }
}

static MlirAttribute constant_attr(MlirValue value) {
    MlirOperation op = ir_definer(value);
    if (ir_opcode(op) == OP_SPLAT)
        op = ir_definer(ir_operand(op, 0));
    return ir_opcode(op) == OP_CONSTANT ? find_attr(op, "value") : mlirAttributeGetNull();
}

bool ir_match_int(MlirValue value, int64_t *out_constant) {
    MlirAttribute attr = constant_attr(value);
    if (!attr.ptr || !mlirAttributeIsAInteger(attr))
        return false;
    *out_constant =
        mlirAttributeIsABool(attr) ? mlirBoolAttrGetValue(attr) : mlirIntegerAttrGetValueInt(attr);
    return true;
}

bool ir_match_float(MlirValue value, double *out_constant) {
    MlirAttribute attr = constant_attr(value);
    if (!attr.ptr || !mlirAttributeIsAFloat(attr))
        return false;
    *out_constant = mlirFloatAttrGetValueDouble(attr);
    return true;
}

bool ir_is_int(MlirValue value, int64_t constant) {
    int64_t found;
    return ir_match_int(value, &found) && found == constant;
}

bool ir_is_zero(MlirValue value) {
    double real;
    return ir_is_int(value, 0) || (ir_match_float(value, &real) && real == 0 && !signbit(real));
}
