/* The filter between scanner and grammar. It turns indentation into tokens, and looks ahead in the line to
 * settle what one token of lookahead cannot: soft keywords, and the parenthesis of `with (a as b, c):`. */
#include "frontend/syntax/parser.h"

enum { TAB_COLUMNS = 8 };

static Indent measure_indent(const char *text, const char *first_token) {
    Indent indent = {0};
    for (; text < first_token; text++) {
        if (*text == '\\' && indent.columns)
            break;
        if (*text == ' ' || *text == '\t') {
            indent.columns += *text == ' ' ? 1 : TAB_COLUMNS - indent.columns % TAB_COLUMNS;
            indent.characters++;
        } else {
            indent = (Indent){0}; /* a form feed, or an empty continued line */
        }
    }
    return indent;
}

static Indent current_indent(const Parser *parser) {
    return parser->indents.items[parser->indents.count - 1];
}

static void track_indentation(Parser *parser) {
    Token first = parser->line.items[0];
    Span span = syntax_token_span(parser, first);
    Indent indent =
        measure_indent(parser->source->text + parser->line_begin, parser->source->text + first.begin);
    if (!parser->indents.count)
        VEC_PUSH(parser->arena, &parser->indents, parser->may_be_indented ? indent : (Indent){0});
    while (parser->indents.count > 1 && indent.columns < current_indent(parser).columns) {
        parser->indents.count--;
        parser->pending_indents--;
    }
    Indent outer = current_indent(parser);
    bool deeper = indent.columns > outer.columns && !parser->pending_indents;
    if (!deeper && indent.columns != outer.columns)
        syntax_fail(parser, span, "this line's indentation matches no enclosing block");
    else if (deeper ? indent.characters <= outer.characters : indent.characters != outer.characters)
        syntax_fail(parser, span, "inconsistent use of tabs and spaces in indentation");
    else if (deeper && parser->indents.count > LIMIT_INDENTS)
        syntax_fail(parser, span, "blocks are nested deeper than the limit of %d", LIMIT_INDENTS);
    if (deeper) {
        indent.holds_cases = parser->after_match;
        VEC_PUSH(parser->arena, &parser->indents, indent);
        parser->pending_indents = 1;
    }
}

static bool is_name(const Parser *parser, Token token, const char *name) {
    return token.kind == TOKEN_NAME && syntax_spells(parser, token, name);
}

/* No other statement that starts with a name ends in a colon, or has an operand right after the name. */
static bool opens_match(const Parser *parser) {
    const Token *tokens = parser->line.items;
    int last = parser->line.count - 2;
    return is_name(parser, tokens[0], "match") &&
           (tokens[last].kind == TOKEN_COLON || tokens[1].kind == TOKEN_NAME);
}

static int nesting_change(TokenKind kind) {
    return (kind == TOKEN_OPEN_PAREN || kind == TOKEN_OPEN_BRACKET || kind == TOKEN_OPEN_BRACE) -
           (kind == TOKEN_CLOSE_PAREN || kind == TOKEN_CLOSE_BRACKET || kind == TOKEN_CLOSE_BRACE);
}

/* Whether the parenthesis holds all the items of a `with`, and not just the start of the first. */
static bool encloses_with_items(const Token *open) {
    const Token *token = open + 1;
    bool in_lambda = false;
    for (int depth = 1; (depth += nesting_change(token->kind)) > 0; token++) {
        if (depth > 1)
            continue;
        in_lambda = token->kind == TOKEN_LAMBDA || (in_lambda && token->kind != TOKEN_COLON);
        bool starts_item = !in_lambda && (token - 1 == open || token[-1].kind == TOKEN_COMMA);
        if (token->kind == TOKEN_FOR || token->kind == TOKEN_YIELD || token->kind == TOKEN_WALRUS ||
            (token->kind == TOKEN_STAR && starts_item))
            return false;
    }
    return token - 1 != open && token[1].kind == TOKEN_COLON;
}

static void resolve_keywords(Parser *parser) {
    Token *tokens = parser->line.items;
    parser->after_match = opens_match(parser);
    if (parser->after_match)
        tokens[0].kind = TOKEN_MATCH;
    else if (current_indent(parser).holds_cases && is_name(parser, tokens[0], "case"))
        tokens[0].kind = TOKEN_CASE;

    Token *with = tokens + (tokens[0].kind == TOKEN_ASYNC);
    if (with->kind == TOKEN_WITH && with[1].kind == TOKEN_OPEN_PAREN && encloses_with_items(with + 1))
        with[1].kind = TOKEN_OPEN_ITEMS;

    for (Token *token = tokens; token->kind != TOKEN_NEWLINE; token++) {
        bool starts_statement =
            token == tokens || token[-1].kind == TOKEN_SEMICOLON || token[-1].kind == TOKEN_COLON;
        if (starts_statement && token[1].kind == TOKEN_NAME && is_name(parser, *token, "type"))
            token->kind = TOKEN_TYPE;
    }
}

static Token empty_token(TokenKind kind, uint32_t offset) {
    return (Token){.kind = kind, .begin = offset, .end = offset};
}

static void read_line(Parser *parser) {
    parser->line.count = parser->next_token = 0;
    syntax_scan_line(parser);
    if (parser->failed)
        return;
    if (!parser->line.count) {
        parser->pending_indents = parser->indents.count ? 1 - parser->indents.count : 0;
        parser->indents.count = 0;
        VEC_PUSH(parser->arena, &parser->line, empty_token(TOKEN_END, parser->current.end));
        return;
    }
    uint32_t end = parser->line.items[parser->line.count - 1].end;
    VEC_PUSH(parser->arena, &parser->line, empty_token(TOKEN_NEWLINE, end));
    track_indentation(parser);
    resolve_keywords(parser);
}

static Token next_token(Parser *parser) {
    if (parser->start != TOKEN_END) {
        Token start = empty_token(parser->start, 0);
        parser->start = TOKEN_END;
        return start;
    }
    if (parser->next_token == parser->line.count && !parser->failed)
        read_line(parser);
    if (parser->failed)
        return empty_token(TOKEN_SYNTAX_error, 0);
    if (parser->pending_indents > 0) {
        parser->pending_indents--;
        return empty_token(TOKEN_INDENT, parser->line.items[0].begin);
    }
    if (parser->pending_indents < 0) {
        parser->pending_indents++;
        return empty_token(TOKEN_DEDENT, parser->current.end);
    }
    return parser->line.items[parser->next_token++];
}

int syntax_lex(SYNTAX_STYPE *out_value, Span *out_span, Parser *parser) {
    Token token = next_token(parser);
    parser->previous = parser->current;
    parser->current = token;
    out_value->detail = token.detail;
    *out_span = syntax_token_span(parser, token);
    return token.kind;
}
