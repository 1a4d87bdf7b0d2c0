/* Python's tokens. Each call scans one logical line into `parser->line`; the actions are in scan.c. */

%option reentrant prefix="syntax_scanner_"
%option 8bit never-interactive nodefault noyywrap noinput nounput warn

%{
#include "frontend/syntax/parser.h"

#include <assert.h>

#define YY_DECL static void scan_line(Parser *parser, yyscan_t yyscanner)
#define YY_FATAL_ERROR(message) assert(!message)
#define YY_USER_ACTION                                                                                       \
    parser->match_begin = parser->match_end;                                                                 \
    parser->match_end += yyleng;
/* After each action: stop at an error, and scan code or text as the innermost opening says. */
#define YY_BREAK                                                                                             \
    if (parser->failed)                                                                                      \
        return;                                                                                              \
    BEGIN(in_text(parser) ? TEXT : INITIAL);                                                                 \
    break;

/* Gives back all but the first `length` bytes of the match. */
#define KEEP(length)                                                                                         \
    do {                                                                                                     \
        yyless(length);                                                                                      \
        parser->match_end = parser->match_begin + yyleng;                                                    \
    } while (0)
#define EMIT(kind) scan_token(parser, TOKEN_##kind)
#define EMIT_OPERATOR(kind, op) scan_operator(parser, TOKEN_##kind, AST_OP_##op)

static bool in_text(const Parser *parser) {
    Opening context = scan_context(parser);
    return context.kind == IN_FSTRING || context.kind == IN_FORMAT;
}
%}

/* The literal parts of an f-string, and of its format specifications. */
%x TEXT

digits          [0-9](_?[0-9])*
based           0[xX](_?[0-9a-fA-F])+|0[oO](_?[0-7])+|0[bB](_?[01])+
decimal         ({digits}\.?|{digits}?\.{digits})([eE][-+]?{digits})?[jJ]?

prefix          [rRuUbB]|[bB][rR]|[rR][bB]
f_prefix        [fF]|[fF][rR]|[rR][fF]
quotes          '|\"|'''|\"\"\"
escape          \\(.|\n)
short_string    '([^'\\\n]|{escape})*'|\"([^"\\\n]|{escape})*\"
long_string     '''('{0,2}([^'\\]|{escape}))*'''|\"\"\"(\"{0,2}([^"\\]|{escape}))*\"\"\"

%%

[ \t\f]+        ;
#.*             ;
\n              if (scan_newline(parser)) return;
\\\n            if (parser->match_end == parser->source->length) scan_refuse(parser, "the file ends after a '\\'");
\\              scan_refuse(parser, "a '\\' continues a line only if nothing follows it, not even a space");

"False"         EMIT(FALSE);
"None"          EMIT(NONE);
"True"          EMIT(TRUE);
"and"           EMIT(AND);
"as"            EMIT(AS);
"assert"        EMIT(ASSERT);
"async"         EMIT(ASYNC);
"await"         EMIT(AWAIT);
"break"         EMIT(BREAK);
"class"         EMIT(CLASS);
"continue"      EMIT(CONTINUE);
"def"           EMIT(DEF);
"del"           EMIT(DEL);
"elif"          EMIT(ELIF);
"else"          EMIT(ELSE);
"except"        EMIT(EXCEPT);
"finally"       EMIT(FINALLY);
"for"           EMIT(FOR);
"from"          EMIT(FROM);
"global"        EMIT(GLOBAL);
"if"            EMIT(IF);
"import"        EMIT(IMPORT);
"in"            EMIT(IN);
"is"            EMIT(IS);
"lambda"        EMIT(LAMBDA);
"nonlocal"      EMIT(NONLOCAL);
"not"           EMIT(NOT);
"or"            EMIT(OR);
"pass"          EMIT(PASS);
"raise"         EMIT(RAISE);
"return"        EMIT(RETURN);
"try"           EMIT(TRY);
"while"         EMIT(WHILE);
"with"          EMIT(WITH);
"yield"         EMIT(YIELD);

[a-zA-Z_][a-zA-Z0-9_]*                      EMIT(NAME);
[a-zA-Z_\x80-\xff][a-zA-Z0-9_\x80-\xff]*    scan_unicode_name(parser);
{based}|{decimal}                           scan_number(parser);
{prefix}?({short_string}|{long_string})     EMIT(STRING);
{prefix}?{quotes}                           scan_unterminated_string(parser);
{f_prefix}{quotes}                          scan_fstring_start(parser);

"("             scan_open_bracket(parser, TOKEN_OPEN_PAREN);
"["             scan_open_bracket(parser, TOKEN_OPEN_BRACKET);
"{"             scan_open_bracket(parser, TOKEN_OPEN_BRACE);
")"             scan_close_bracket(parser, TOKEN_CLOSE_PAREN);
"]"             scan_close_bracket(parser, TOKEN_CLOSE_BRACKET);
"}"             scan_close_bracket(parser, TOKEN_CLOSE_BRACE);
":"             scan_colon(parser);
":="            {
                    if (scan_context(parser).kind == IN_FIELD) {
                        KEEP(1);
                        scan_colon(parser);
                    } else {
                        EMIT(WALRUS);
                    }
                }
","             EMIT(COMMA);
";"             EMIT(SEMICOLON);
"."             EMIT(DOT);
"..."           EMIT(ELLIPSIS);
"="             EMIT(EQUALS);
"->"            EMIT(ARROW);
"!"             EMIT(EXCLAMATION);
"+"             EMIT(PLUS);
"-"             EMIT(MINUS);
"*"             EMIT(STAR);
"**"            EMIT(DOUBLE_STAR);
"/"             EMIT(SLASH);
"//"            EMIT(DOUBLE_SLASH);
"%"             EMIT(PERCENT);
"@"             EMIT(AT);
"<<"            EMIT(SHIFT_LEFT);
">>"            EMIT(SHIFT_RIGHT);
"&"             EMIT(AMPERSAND);
"|"             EMIT(BAR);
"^"             EMIT(CARET);
"~"             EMIT(TILDE);
"=="            EMIT_OPERATOR(RELATION, EQUAL);
"!="            EMIT_OPERATOR(RELATION, NOT_EQUAL);
"<"             EMIT_OPERATOR(RELATION, LESS);
"<="            EMIT_OPERATOR(RELATION, LESS_EQUAL);
">"             EMIT_OPERATOR(RELATION, GREATER);
">="            EMIT_OPERATOR(RELATION, GREATER_EQUAL);
"+="            EMIT_OPERATOR(AUGMENTED, ADD);
"-="            EMIT_OPERATOR(AUGMENTED, SUBTRACT);
"*="            EMIT_OPERATOR(AUGMENTED, MULTIPLY);
"**="           EMIT_OPERATOR(AUGMENTED, POWER);
"/="            EMIT_OPERATOR(AUGMENTED, DIVIDE);
"//="           EMIT_OPERATOR(AUGMENTED, FLOOR_DIVIDE);
"%="            EMIT_OPERATOR(AUGMENTED, MODULO);
"@="            EMIT_OPERATOR(AUGMENTED, MATMUL);
"<<="           EMIT_OPERATOR(AUGMENTED, SHIFT_LEFT);
">>="           EMIT_OPERATOR(AUGMENTED, SHIFT_RIGHT);
"&="            EMIT_OPERATOR(AUGMENTED, BIT_AND);
"|="            EMIT_OPERATOR(AUGMENTED, BIT_OR);
"^="            EMIT_OPERATOR(AUGMENTED, BIT_XOR);

"&&"            scan_refuse(parser, "Python has no '&&'; write 'and', or '&' for masks");
"||"            scan_refuse(parser, "Python has no '||'; write 'or', or '|' for masks");
"<>"            scan_refuse(parser, "Python 3 has no '<>'; write '!='");
"```"           scan_refuse(parser, "this is a Markdown code fence, not Python; remove the line");
.               scan_stray_character(parser);

<TEXT>{
[^{}\\'"\n]+|\\[^{}]?   scan_fstring_text(parser);
\n                      scan_fstring_newline(parser);
\\N\{[a-zA-Z0-9 -]+\}   {
                            if (scan_context(parser).quotes.raw)
                                KEEP(2);
                            scan_fstring_text(parser);
                        }
{quotes}                {
                            Quotes quotes = scan_context(parser).quotes;
                            if (*yytext == quotes.mark && yyleng >= quotes.count) {
                                KEEP(quotes.count);
                                scan_fstring_end(parser);
                            } else {
                                scan_fstring_text(parser);
                            }
                        }
"{"|"{{"|"}"|"}}"       {
                            bool doubled = yyleng == 2 && scan_context(parser).kind == IN_FSTRING;
                            if (doubled) {
                                parser->match_begin++;
                                scan_fstring_text(parser);
                            } else {
                                KEEP(1);
                                if (*yytext == '{')
                                    scan_field_start(parser);
                                else
                                    scan_close_bracket(parser, TOKEN_CLOSE_BRACE);
                            }
                        }
}

<*><<EOF>>      {
                    scan_end_of_file(parser);
                    return;
                }

%%

void syntax_scanner_initialize(Parser *parser) {
    yylex_init(&parser->scanner);
    yy_scan_bytes(parser->source->text, (int)parser->source->length, parser->scanner);
}

void syntax_scanner_deinitialize(Parser *parser) {
    yylex_destroy(parser->scanner);
}

void syntax_scan_line(Parser *parser) {
    parser->line_begin = parser->match_end;
    if (parser->match_end < parser->source->length)
        scan_line(parser, parser->scanner);
}
