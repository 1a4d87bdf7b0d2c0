/* Completion of commands, options and their choices, for bash, zsh and fish. All else is a file's name. */
#include "tools/manual/manual.h"

#include <string.h>

/* The first sentence of a help, less the characters that one shell or another would take for its own. */
static const char *hint(Arena *arena, const char *doc) {
    const char *end = strstr(doc, ". ") ?: strchr(doc, '\0');
    Text text = {.arena = arena};
    for (; doc < end; doc++)
        text_append(&text, *doc == '[' ? "(" : *doc == ']' ? ")" : doc, !strchr("'`\"\\$", *doc));
    return text.chars;
}

static void print_subcommand_names(const Topics *topics, const char *separator) {
    for (int i = 1; i < topics->count; i++)
        printf("%s'%s'", i > 1 ? separator : "", topics->items[i].name);
}

/* ---- bash ---- */

static void print_bash_cases(const Topic *topic) {
    VEC_EACH(option, &topic->options) {
        if (!option->argument)
            continue;
        printf("    '%s --%s'", topic->name, option->name);
        if (option->letter)
            printf(" | '%s -%c'", topic->name, option->letter);
        printf(") values='%s' ;;\n", option->choices ? option->choices : "");
    }
}

static void print_bash_words(const Topic *topic) {
    printf("    '%s') values='", topic->name);
    for (const Command *const *each = topic->command->subcommands; each && *each; each++)
        printf("%s ", (*each)->name);
    printf("' options='--help");
    VEC_EACH(option, &topic->options)
        printf(" --%s", option->name);
    puts("' ;;");
}

void manual_print_bash(Arena *arena, const Topics *topics) {
    (void)arena;
    printf("_tcc_kernel() {\n"
           "    local command=tcc-kernel word values options\n"
           "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
           "    # To bash, --emit=ptx is three words.\n"
           "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    [[ $current == = ]] && current=\n"
           "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
           "        case \"$command $word\" in ");
    print_subcommand_names(topics, " | ");
    puts(") command+=\" $word\" ;; esac\n    done\n    case $command in");
    VEC_EACH(topic, topics)
        print_bash_words(topic);
    puts("    esac\n    [[ $current == -* ]] && values=$options\n    case \"$command $previous\" in");
    VEC_EACH(topic, topics)
        print_bash_cases(topic);
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$values\" -- \"$current\")\n"
         "}\n"
         "complete -o default -o bashdefault -F _tcc_kernel tcc-kernel");
}

/* ---- zsh ---- */

static void print_zsh_option(Arena *arena, const Option *option, const char *spelling) {
    printf("        '*%s[%s]", spelling, hint(arena, option->doc));
    if (option->argument)
        printf(":%s:%s", option->name,
               option->choices ? arena_printf(arena, "(%s)", option->choices) : "_files");
    puts("' \\");
}

static void print_zsh_case(Arena *arena, const Topic *topic) {
    printf("'%s')\n    _arguments \\\n", topic->name);
    VEC_EACH(option, &topic->options) {
        print_zsh_option(arena, option,
                         arena_printf(arena, "--%s%s", option->name, option->argument ? "=" : ""));
        if (option->letter)
            print_zsh_option(arena, option,
                             arena_printf(arena, "-%c%s", option->letter, option->argument ? "+" : ""));
    }
    printf("        '--help[Show the options and an example]' '%s",
           topic->command->subcommands ? ":command:((" : "*:file:_files");
    for (const Command *const *each = topic->command->subcommands; each && *each; each++)
        printf("%s\\:\"%s\" ", (*each)->name, hint(arena, (*each)->summary));
    printf("%s' ;;\n", topic->command->subcommands ? "))" : "");
}

void manual_print_zsh(Arena *arena, const Topics *topics) {
    printf("#compdef tcc-kernel\nlocal command=tcc-kernel\nwhile ((CURRENT > 2)); do\n"
           "    case \"$command $words[2]\" in\n    ");
    print_subcommand_names(topics, " | ");
    puts(
        ") command+=\" $words[2]\"; shift words; ((CURRENT--)) ;;\n    *) break ;;\n    esac\ndone\ncase $command in");
    VEC_EACH(topic, topics)
        print_zsh_case(arena, topic);
    puts("esac");
}

/* ---- fish ---- */

static void print_fish_rules(Arena *arena, const Topic *topic) {
    const char *rule = arena_printf(arena, "complete -c tcc-kernel -n '__tcc_kernel_is \"%s\"'", topic->name);
    for (const Command *const *each = topic->command->subcommands; each && *each; each++)
        printf("%s -f -a %s -d '%s'\n", rule, (*each)->name, hint(arena, (*each)->summary));
    VEC_EACH(option, &topic->options) {
        printf("%s -l %s -d '%s'", rule, option->name, hint(arena, option->doc));
        if (option->letter)
            printf(" -s %c", option->letter);
        if (option->choices)
            printf(" -f -a '%s'", option->choices);
        puts(option->argument ? " -r" : "");
    }
}

void manual_print_fish(Arena *arena, const Topics *topics) {
    printf("function __tcc_kernel_is\n    set -l command tcc-kernel\n    for word in (commandline -opc)\n"
           "        contains -- \"$command $word\" ");
    print_subcommand_names(topics, " ");
    puts("; and set command \"$command $word\"\n    end\n    test $command = $argv[1]\nend\n"
         "complete -c tcc-kernel -l help -d 'Show the options and an example'");
    VEC_EACH(topic, topics)
        print_fish_rules(arena, topic);
}
