/* What NVIDIA's files share with each other, and with the list of targets. */
#pragma once

#include "lowering/emit/scalar_hooks.h"
#include "lowering/hooks.h"

extern const Target nvidia_targets[];
extern const int nvidia_target_count;
extern const TargetHooks nvidia_hooks;
extern const ScalarHooks nvidia_scalar_hooks;

extern const MatrixInstruction *const nvidia_turing_instructions[];
extern const MatrixInstruction *const nvidia_ampere_instructions[];
extern const MatrixInstruction *const nvidia_ada_instructions[];
extern const MatrixInstruction *const nvidia_hopper_instructions[];

/* These are described in TargetHooks. */
void nvidia_load(const Code *code, const GlobalAccess *access, LLVMValueRef *words);
void nvidia_store(const Code *code, const GlobalAccess *access, LLVMValueRef *words);
void nvidia_prefetch(const Code *code, const GlobalAccess *access);
int nvidia_atomic_vector(const Target *target, MlirOperation op);
LLVMValueRef nvidia_atomic(const Code *code, const GlobalAccess *access, LLVMValueRef *values);
void nvidia_fence(const Code *code, const char *scope);
void nvidia_load_matrices(const Code *code, const SharedAccess *access, LLVMValueRef address,
                          LLVMValueRef *words);
void nvidia_store_matrices(const Code *code, const SharedAccess *access, LLVMValueRef address,
                           LLVMValueRef *words);
void nvidia_copy_async(const Code *code, const GlobalAccess *access, LLVMValueRef destination);

void nvidia_prefetch_tensor_map(const Code *code, int map);
void nvidia_load_tensor(const Code *code, const TensorCopy *copy, LLVMValueRef barrier);
void nvidia_store_tensor(const Code *code, const TensorCopy *copy);
void nvidia_commit_tensor_stores(const Code *code);
void nvidia_wait_tensor_stores(const Code *code, bool reads_only);
void nvidia_initialize_barrier(const Code *code, LLVMValueRef barrier, int arrivals);
void nvidia_arrive(const Code *code, LLVMValueRef barrier, LLVMValueRef predicate, int expected_bytes);
void nvidia_arrive_in_cluster(const Code *code, LLVMValueRef barrier, LLVMValueRef predicate,
                              LLVMValueRef rank);
void nvidia_cluster_barrier(const Code *code);
void nvidia_await_phase(const Code *code, LLVMValueRef barrier, LLVMValueRef parity);

void nvidia_multiply(const Code *code, MatrixStep *step);
LLVMValueRef nvidia_matrix_tile_start(const Code *code, const Tile *tile, LLVMValueRef address, bool k_major);
void nvidia_wait_products(const Code *code, int pending, LLVMValueRef *sums, int count);
