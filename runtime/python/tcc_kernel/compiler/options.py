"""The keywords of a launch that are not the kernel's own."""

from dataclasses import dataclass, field, fields

from .. import knobs

# As in tcc_kernel.h.
COOPERATIVE, DEPENDENT = 1, 2


@dataclass(frozen=True)
class Options:
    num_warps: int = 4
    num_stages: int = 3
    maxnreg: int | None = None
    debug: bool = False
    enable_fp_fusion: bool = field(default_factory=lambda: knobs.language.default_fp_fusion)
    default_dot_input_precision: str | None = field(default_factory=lambda: knobs.language.fp32_default)
    launch_cooperative_grid: bool = False
    launch_pdl: bool = False
    waves_per_eu: int = 0
    matrix_instr_nonkdim: int = 0

    # Accepted, and without effect: the compiler makes these choices, and finds libdevice, by itself.
    num_ctas: int = 1
    kpack: int = 1
    schedule_hint: str = "none"
    allow_flush_denorm: bool = False
    sanitize_overflow: bool = True
    extern_libs: dict[str, str] | None = None

    @property
    def launch_flags(self) -> int:
        return COOPERATIVE * bool(self.launch_cooperative_grid) | DEPENDENT * bool(self.launch_pdl)


OPTION_NAMES = tuple(option.name for option in fields(Options))
