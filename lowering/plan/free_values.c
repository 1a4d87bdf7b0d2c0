#include "lowering/plan/free_values.h"

#include "lowering/layout/index.h"

#include <sys/param.h>

/* A longer chain is real work, not worth doing twice. */
enum { MAX_DEPTH = 96 };

typedef struct Freedom {
    int depth;
    bool from_scalars;
} Freedom;

static bool is_cheap(MlirOperation op) {
    Opcode opcode = ir_opcode(op);
    Linear map;
    if (ir_result_count(op) != 1 || !ir_is_block(ir_result(op, 0)) ||
        ir_type_encoding(ir_type(ir_result(op, 0))).ptr)
        return false;
    if (opcode == OP_SPLAT || opcode == OP_MAKE_RANGE || opcode == OP_STRIDED_PTR)
        return true;
    return ir_has_trait(op, TRAIT_VIEW | TRAIT_ELEMENTWISE) && !ir_has_trait(op, TRAIT_COSTLY) &&
           index_source_map(op, &map);
}

static void classify(FreeValues *table, MlirOperation op) {
    Freedom freedom = {1, true};
    for (int i = 0; i < ir_operand_count(op); i++) {
        const Freedom *operand = table_get(&table->known, ir_operand(op, i).ptr);
        if (!ir_is_block(ir_operand(op, i)))
            continue;
        if (!operand && ir_opcode(op) != OP_BROADCAST)
            return;
        freedom.depth = MAX(freedom.depth, operand ? operand->depth + 1 : 1);
        freedom.from_scalars &= operand && operand->from_scalars;
    }
    if (freedom.depth <= MAX_DEPTH)
        table_set(&table->known, ir_result(op, 0).ptr,
                  arena_copy(table->ir->arena, &freedom, sizeof freedom));
}

FreeValues free_values(Ir *ir) {
    FreeValues table = {ir, {.arena = ir->arena}};
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    VEC_EACH(op, &ops)
        if (is_cheap(*op))
            classify(&table, *op);
    return table;
}

bool is_free(const FreeValues *table, MlirValue value) {
    return table_get(&table->known, value.ptr);
}

bool is_index_arithmetic(const FreeValues *table, MlirValue value) {
    const Freedom *freedom = table_get(&table->known, value.ptr);
    return freedom && freedom->from_scalars;
}
