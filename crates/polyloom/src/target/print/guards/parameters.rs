//! Parameters that take floating-point arithmetic which the original might not do.

use crate::loops::Definition;
use crate::model::scop::Parameter;
use crate::target::prelude;
use crate::target::print::printer::Printer;

/// On other targets the value fails the test of its size, so that the original loops run.
static QUIETLY: Definition = Definition {
    name: "PL_QUIETLY",
    needs: &[&prelude::INT],
    text: r#"/* Evaluates with floating-point traps off, and leaves the flags as they were. */
#if defined __GNUC__ && defined __SSE2_MATH__
#define PL_QUIETLY(pl_value) __extension__({ \
  const unsigned pl_state = __builtin_ia32_stmxcsr(); \
  volatile pl_int pl_result; \
  __builtin_ia32_ldmxcsr(pl_state | 0x1f80); \
  pl_result = (pl_value); \
  __builtin_ia32_ldmxcsr(pl_state); \
  pl_result; })
#elif defined __GNUC__ && defined __aarch64__
#define PL_QUIETLY(pl_value) __extension__({ \
  unsigned long long pl_modes, pl_flags; \
  volatile pl_int pl_result; \
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(pl_modes), "=r"(pl_flags)); \
  __asm__ volatile("msr fpcr, %0" : : "r"(pl_modes & ~0x9f00ULL) : "memory"); \
  pl_result = (pl_value); \
  __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(pl_modes), "r"(pl_flags) : "memory"); \
  pl_result; })
#else
#define PL_QUIETLY(pl_value) (1LL << 62)
#endif"#,
};

/// The C that gives a parameter its value.
pub fn value(printer: &Printer, parameter: &Parameter) -> String {
    match parameter.may_raise {
        true => format!("{}({})", printer.require(&QUIETLY), parameter.value),
        false => parameter.value.to_string(),
    }
}
