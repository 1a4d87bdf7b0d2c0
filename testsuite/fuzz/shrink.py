"""Makes a failing kernel small, by edits that keep it well-typed and defined, and keep its kind of fault."""

import ast
import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from numpy_blocks import Block
from numpy_memory import Pointer
from trial import Trial

Types = dict[int, tuple[Any, ...]]


def kernel_of(module: ast.Module) -> ast.FunctionDef:
    return module.body[-1]


def names_read(node: ast.AST) -> set[str]:
    return {
        name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)
    }


def bodies(module: ast.Module) -> list[list[ast.stmt]]:
    parts = (
        getattr(node, field, None) for node in ast.walk(kernel_of(module)) for field in ("body", "orelse")
    )
    return [part for part in parts if isinstance(part, list) and part]


def is_dead(statement: ast.stmt, read: set[str]) -> bool:
    if not isinstance(statement, ast.Assign) or "atomic" in ast.unparse(statement):
        return False
    return not any(isinstance(name, ast.Name) and name.id in read for name in ast.walk(statement.targets[0]))


def tidied(module: ast.Module) -> str:
    """The source without the assignments, parameters and helpers that nothing reads."""
    module = copy.deepcopy(module)
    kernel, before = kernel_of(module), None
    while before != (read := names_read(kernel)):
        before = read
        for body in bodies(module):
            body[:] = [statement for statement in body if not is_dead(statement, read)] or [ast.Pass()]
    kernel.args.args = [parameter for parameter in kernel.args.args if parameter.arg in read]
    return "\n\n\n".join(ast.unparse(node) for node in module.body if node.name in read or node is kernel)


def statement_edits(trial: Trial) -> Iterator[Trial]:
    """Drops runs of statements, long runs first, or puts a compound statement's body in its place."""
    module = ast.parse(trial.source)
    for body in bodies(module):
        whole = list(body)
        effects = [statement for statement in whole if not isinstance(statement, ast.Assign)]
        runs = [
            effects[len(effects) // 2 :],
            effects[: len(effects) // 2],
            *([one] for one in reversed(whole)),
        ]
        # Without its barrier, a kernel whose arguments alias would fail for a new reason.
        runs = [[each for each in run if ast.unparse(each) != "tl.debug_barrier()"] for run in runs]
        edits = [[statement for statement in whole if statement not in run] for run in runs if run]
        for at, statement in enumerate(whole):
            if isinstance(statement, ast.If | ast.While | ast.For):
                start = (
                    ast.parse(f"{statement.target.id} = pid * 0").body
                    if isinstance(statement, ast.For)
                    else []
                )
                edits.append(whole[:at] + start + statement.body + whole[at + 1 :])
        for edit in edits:
            body[:] = edit or [ast.Pass()]
            yield replace(trial, source=tidied(module))
        body[:] = whole


def expressions(module: ast.Module) -> list[ast.expr]:
    kinds = ast.BinOp | ast.UnaryOp | ast.Compare | ast.Call | ast.Subscript | ast.Name
    nodes = (node for statement in kernel_of(module).body for node in ast.walk(statement))
    return [
        node
        for node in nodes
        if isinstance(node, kinds) and not isinstance(getattr(node, "ctx", None), ast.Store)
    ]


def substitute(module: ast.Module, changes: dict[ast.expr, Callable[[ast.expr], ast.expr]]) -> ast.Module:
    class Substitution(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            self.generic_visit(node)
            return changes[node](node) if node in changes else node

    return Substitution().visit(module)


def observed_types(trial: Trial) -> Types:
    """The type and shape of each expression that runs, by its place in `expressions`."""
    types: Types = {}

    def observe(index: int, value: Any) -> Any:
        if isinstance(value, Block | Pointer):
            types[index] = (value.dtype if isinstance(value, Block) else "pointer", value.shape)
        return value

    def observer(index: int) -> Callable[[ast.expr], ast.expr]:
        return lambda node: ast.Call(ast.Name("observe"), [ast.Constant(index), node], [])

    module = ast.parse(trial.source)
    substitute(module, {node: observer(index) for index, node in enumerate(expressions(module))})
    replace(trial, source=ast.unparse(module)).evaluate(observe=observe)
    return types


def expression_edits(trial: Trial) -> Iterator[Trial]:
    """Drops a call's keywords, or replaces an expression by a part of it or a constant of the same type."""
    types, nodes = observed_types(trial), expressions(ast.parse(trial.source))
    type_of = {node: types[index] for index, node in enumerate(nodes) if index in types}
    for index, node in reversed(list(enumerate(nodes))):
        simpler = [
            part for part in ast.walk(node) if part is not node and type_of.get(part, 0) == type_of.get(node)
        ]
        if isinstance(node, ast.Call) and node.keywords:
            simpler.append(ast.Call(node.func, node.args, []))
        if node in type_of and type_of[node][0] != "pointer" and len(names_read(node) - {"tl"}) > 1:
            dtype, shape = type_of[node]
            simpler.insert(0, ast.parse(f"tl.full({shape}, 1, {dtype})").body[0].value)
        for new in simpler[:3] + simpler[3:][-1:]:
            module = ast.parse(trial.source)
            substitute(module, {expressions(module)[index]: lambda _, new=new: copy.deepcopy(new)})
            yield replace(trial, source=tidied(module))


def launch_edits(trial: Trial) -> Iterator[Trial]:
    yield replace(trial, grid=(1,) * len(trial.grid))
    yield replace(trial, check_facts=False)
    yield replace(trial, num_stages=1)
    yield replace(trial, num_warps=1)


def shrink(trial: Trial, still_fails: Callable[[Trial], bool], most_runs: int = 300) -> Trial:
    """Takes each edit that works, and goes on from the same place in the new kernel's edits."""
    seen, runs, before = {repr(trial)}, 0, None
    while before != trial:
        before = trial
        for edits in (statement_edits, launch_edits, expression_edits):
            place, candidates = 0, list(edits(trial))
            while place < len(candidates) and runs < most_runs:
                candidate = candidates[place]
                is_new = repr(candidate) not in seen
                seen.add(repr(candidate))
                if is_new and candidate.is_defined():
                    runs += 1
                    if still_fails(candidate):
                        trial, candidates = candidate, list(edits(candidate))
                        continue
                place += 1
    return trial
