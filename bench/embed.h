/* Building files of the source tree into the command, as a string. The compiler does not see them as
 * dependencies, so CMake must be told with OBJECT_DEPENDS. */
#pragma once

#define EMBED(name, directives)                                                                              \
    extern const char name[];                                                                                \
    __asm__(".pushsection .rodata\n" #name ":\n" directives ".byte 0\n.popsection")
#define FILE_TEXT(path) ".incbin \"" TCC_SOURCE_DIR "/" path "\"\n.byte 10\n"
