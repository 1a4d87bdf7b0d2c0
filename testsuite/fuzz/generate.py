"""Makes a random kernel from a seed, evaluating each statement as it goes and dropping undefined ones."""

import re
import textwrap

import numpy as np
from dot_statements import DOTS
from kernel_writer import Value, Writer
from numpy_blocks import INT32, Undefined
from statements import COMBINERS, Statement, any_statement, load
from trial import Launch, Trial

ATTEMPTS = 5


class Generator:
    def __init__(self, seed: int) -> None:
        self.writer = Writer(seed)
        self.launch = Launch(self.writer.grid, self.writer.scalars)
        self.statements: list[str] = []
        for names in self.launch.programs:
            exec(COMBINERS, names)

    def evaluate(self, text: str, parameters: list[str]) -> None:
        """A statement writes only its own names and buffers, so a failure leaves nothing to undo."""
        code = compile(text, "statement", "exec")
        for program, names in enumerate(self.launch.programs):
            names.update({name: self.launch.argument(name, program) for name in parameters})
            with np.errstate(all="ignore"):
                exec(code, names)

    def add(self, statement: Statement) -> None:
        w = self.writer
        for _ in range(ATTEMPTS):
            visible, known = list(w.visible), len(w.parameters)
            w.lines = []
            statement(w)
            text = "\n".join(w.lines)
            try:
                self.evaluate(text, w.parameters[known:])
            except Undefined:
                w.visible = visible
            else:
                self.statements.append(text)
                return

    def store_results(self) -> None:
        """Every variable that nothing reads, and some others."""
        text = "\n".join(self.statements)
        for value in self.writer.visible[1:]:
            mentions = len(re.findall(rf"\b{value}\b", text))
            is_updated = re.search(rf"^ +{value} \+?= ", text, re.MULTILINE)
            if mentions == 1 or is_updated or self.writer.chance(0.25):
                self.add(lambda w, value=value: w.store(value))


def program_number(w: Writer) -> None:
    w.line("pid = tl.program_id(0)" + " + tl.num_programs(0) * tl.program_id(1)" * (len(w.grid) > 1))
    w.visible.append(Value("pid", INT32, ()))


def generate(seed: int) -> Trial:
    generator = Generator(seed)
    w = generator.writer
    generator.add(program_number)
    has_dots = w.chance(0.5)
    generator.add(w.choice(DOTS) if has_dots else load)
    for _ in range(w.choice([0, 0, 1, 2, 3]) if has_dots else w.randint(2, 8)):
        generator.add(w.choice(DOTS) if has_dots and w.chance(0.15) else any_statement)
    generator.store_results()
    if w.chance(0.05):
        generator.statements.insert(w.randint(1, len(generator.statements)), "if pid == 1:\n    return")

    body = textwrap.indent("\n".join(filter(None, generator.statements)), "    ")
    words = set(re.findall(r"\w+", body))
    helpers = [
        text for text in COMBINERS.strip().split("\n\n\n") if re.findall(r"def (\w+)", text)[0] in words
    ]
    kernel = f"@triton.jit\ndef kernel({', '.join(name for name in w.parameters if name in words)}):\n{body}"
    source = "\n\n\n".join([*helpers, kernel])
    warps, stages = w.choice([1, 2, 4, 4, 8]), w.randint(1, 4)
    if w.wants_copy_engine and w.chance(0.9):
        warps, stages = w.choice([4, 4, 8]), w.randint(2, 4)
    return Trial(source, w.scalars, w.grid, warps, stages, w.chance(0.3), w.is_portable)
