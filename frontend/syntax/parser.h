/* The state of one parse, and what its stages call in each other:
 *
 *     decode.c -> scanner.l, scan.c -> lines.c -> grammar.y, build.c, literal.c -> check.c
 *
 * The scanner reads one logical line at a time, so the filter in lines.c can look as far ahead as soft
 * keywords need. Only the first error is reported. A stage that finds one carries on with any value, and the
 * grammar stops at the next token. */
#pragma once

#include "frontend/syntax/ast.h"
#include "frontend/syntax/grammar.h"
#include "ir/stack.h"

typedef syntax_token_kind_t TokenKind;

/* TOKEN_NEWLINE and TOKEN_DEDENT are empty, and lie where the token before ends, so spans end there. */
typedef struct Token {
    TokenKind kind;
    TokenDetail detail;
    uint32_t begin, end;
} Token;

typedef struct Quotes {
    char mark;
    uint8_t count;
    bool raw;
} Quotes;

/* Something that the scanner is inside of. */
typedef struct Opening {
    enum { IN_BRACKETS, IN_FSTRING, IN_FIELD, IN_FORMAT } kind;
    uint32_t offset;
    Quotes quotes; /* of the f-string, unless IN_BRACKETS */
} Opening;

/* Two indentations must compare the same way by both measures, or their order depends on a tab's width. */
typedef struct Indent {
    int columns, characters;
    bool holds_cases;
} Indent;

typedef struct Parser {
    Diags *diags;
    Arena *arena;
    const Source *source;
    Stack stack;
    bool failed;
    Ast *tree;

    void *scanner;
    uint32_t match_begin, match_end; /* what the scanner last matched */
    uint32_t line_begin;
    VEC(Opening) openings;
    VEC(Token) line;
    int token_count;

    TokenKind start; /* the token that tells the grammar what to parse; TOKEN_END once it is sent */
    bool may_be_indented;
    VEC(Indent) indents;
    int pending_indents; /* negative for dedents */
    int next_token;      /* in `line` */
    bool after_match;    /* the line before opens a match statement */
    Token previous, current;
} Parser;

static inline Span syntax_span(const Parser *parser, uint32_t begin, uint32_t end) {
    return (Span){parser->source, begin, end};
}

static inline Span syntax_token_span(const Parser *parser, Token token) {
    return syntax_span(parser, token.begin, token.end);
}

/* decode.c: registers the bytes as a source of UTF-8 lines. Only a file may declare another encoding. */
const Source *syntax_decode(Diags *diags, const char *path, const char *bytes, size_t length, int first_line,
                            bool is_file);

/* scanner.l */
void syntax_scanner_initialize(Parser *parser);
void syntax_scanner_deinitialize(Parser *parser);
/* Appends the next logical line to `parser->line`, without its TOKEN_NEWLINE. */
void syntax_scan_line(Parser *parser);

/* scan.c: the scanner's actions, each on the text just matched. */
void scan_token(Parser *parser, TokenKind kind);
void scan_operator(Parser *parser, TokenKind kind, AstOperator op);
void scan_number(Parser *parser);
void scan_unicode_name(Parser *parser);
void scan_open_bracket(Parser *parser, TokenKind kind);
void scan_close_bracket(Parser *parser, TokenKind kind);
void scan_colon(Parser *parser);
/* Whether it ends a logical line. */
bool scan_newline(Parser *parser);
void scan_end_of_file(Parser *parser);
void scan_unterminated_string(Parser *parser);
void scan_stray_character(Parser *parser);
void scan_refuse(Parser *parser, const char *message);
void scan_fstring_start(Parser *parser);
void scan_fstring_end(Parser *parser);
void scan_fstring_text(Parser *parser);
void scan_fstring_newline(Parser *parser);
void scan_field_start(Parser *parser);
/* The innermost opening; outside all of them, one that is IN_BRACKETS. */
Opening scan_context(const Parser *parser);

/* lines.c */
int syntax_lex(SYNTAX_STYPE *out_value, Span *out_span, Parser *parser);

/* literal.c */
const char *literal_identifier(Parser *parser, Span span);
/* Checks that each character may be in a name. */
void literal_check_name(Parser *parser, Span span);
Ast *literal_number(Parser *parser, Span span);
Ast *literal_string(Parser *parser, Span span);
Ast *literal_fstring_text(Parser *parser, Span span, bool raw);

/* build.c: the grammar's actions. */
Ast *build_node(Parser *parser, Span span, const Ast *parts);
AstList build_append(Parser *parser, AstList list, Ast *node);
AstList build_concatenation(Parser *parser, AstList list, AstList more);
/* A tuple, unless there is one element and no comma. */
Ast *build_sequence(Parser *parser, Span span, AstList elements, bool trailing_comma);
Ast *build_parenthesized(Parser *parser, Span span, AstList elements, bool trailing_comma);
Ast *build_index(Parser *parser, Span span, AstList elements, bool trailing_comma);
Ast *build_async(Ast *node, Span span);
Ast *build_decorated(Parser *parser, AstList decorators, Ast *definition);
Ast *build_keyword(Parser *parser, Span span, const Ast *name, Ast *value);
/* Takes out the markers `/` and `*`, which are parameters with no name, and gives the rest their kinds. */
AstList build_parameters(Parser *parser, AstList written);
const char *build_dotted_name(Parser *parser, AstList names);
/* Joins adjacent literals. */
Ast *build_strings(Parser *parser, Span span, AstList literals);
Ast *build_fstring(Parser *parser, Span span, AstList pieces);
char build_conversion(Parser *parser, Span mark, Span letter);
/* Appends a replacement field. `echo` is the text that `{x=}` repeats, and is empty without the `=`. */
AstList build_field(Parser *parser, AstList pieces, Ast *field, Span echo);

/* check.c: the rules that the grammar leaves out, so that each can have a message of its own. */
bool syntax_check(Parser *parser, const Ast *tree);

/* report.c */
bool syntax_fail(Parser *parser, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
void syntax_fail_too_deep(Parser *parser, Span span);
/* Explains why `parser->current` does not fit. `expected` is indexed by TokenKind. */
void syntax_fail_unexpected(Parser *parser, const bool *expected);
/* The text of a span in quotes, cut short if it is long. */
const char *syntax_quote(const Parser *parser, Span span);
bool syntax_spells(const Parser *parser, Token token, const char *text);
