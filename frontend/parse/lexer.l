/* The text of one statement to tokens (F2018 6.2). No word is a keyword here, and no input is
   refused: what makes no token is left for the grammar to reject. */
%option reentrant nodefault noyywrap noinput nounput never-interactive batch 8bit caseless warn
%option prefix="fortran_token_" extra-type="Scan *"

%top{
#include "frontend/parse/grammar.h"

typedef struct Scan {
    int begin, end;
} Scan;
}

%{
#define YY_USER_ACTION yyextra->begin = yyextra->end; yyextra->end += yyleng;

// With trailing context in a rule, Flex would overrun a fixed buffer on any token of 16 KiB.
#define KEEP_DIGITS yyless((int)strspn(yytext, "0123456789")); yyextra->end = yyextra->begin + yyleng
%}

DIGITS    [0-9]+
NAME      [a-z_$][a-z0-9_$]*
KIND      _({DIGITS}|{NAME})
EXPONENT  [edq][+-]?{DIGITS}
STRING    '([^']|'')*'|\"([^"]|\"\")*\"
DOTTED    \.[a-z]+\.
MORE      [\x80-\xBF]
UTF8      [\xC2-\xDF]{MORE}|[\xE0-\xEF]{MORE}{2}|[\xF0-\xF4]{MORE}{3}

%%

[ \t\f\v\r\n]+                                      ;

{DIGITS}{DOTTED}                                    KEEP_DIGITS; return TOKEN_INTEGER; /* 1.eq.2 */
{DIGITS}h                                           return TOKEN_HOLLERITH; /* its start */
{DIGITS}{KIND}?                                     return TOKEN_INTEGER;
({DIGITS}\.[0-9]*|\.{DIGITS}){EXPONENT}?{KIND}?     return TOKEN_REAL;
{DIGITS}{EXPONENT}{KIND}?                           return TOKEN_REAL;
\.(true|false)\.{KIND}?                             return TOKEN_LOGICAL;
[bozx]('[0-9a-z]*'|\"[0-9a-z]*\")                   return TOKEN_BOZ;
(({DIGITS}|{NAME})_)?({STRING})                     return TOKEN_STRING;
['"]                                                return TOKEN_OPEN_QUOTE;
{NAME}                                              return TOKEN_NAME;

"=="|".eq."                                         return TOKEN_EQ;
"/="|".ne."                                         return TOKEN_NE;
"<"|".lt."                                          return TOKEN_LT;
"<="|".le."                                         return TOKEN_LE;
">"|".gt."                                          return TOKEN_GT;
">="|".ge."                                         return TOKEN_GE;
".not."                                             return TOKEN_NOT;
".and."                                             return TOKEN_AND;
".or."                                              return TOKEN_OR;
".eqv."                                             return TOKEN_EQV;
".neqv."|".xor."                                    return TOKEN_NEQV;
{DOTTED}                                            return TOKEN_DEFINED_OPERATOR;
"**"                                                return TOKEN_POWER;
"//"                                                return TOKEN_CONCAT;

"=>"                                                return TOKEN_ARROW;
"::"                                                return TOKEN_COLONS;
".."                                                return TOKEN_DOTS;
"(/"                                                return TOKEN_OPEN_ARRAY;
"/)"                                                return TOKEN_CLOSE_ARRAY;
"<<<"                                               return TOKEN_OPEN_CHEVRONS;
">>>"                                               return TOKEN_CLOSE_CHEVRONS;
[-+*/()\[\],:=%]                                    return yytext[0];
{UTF8}|.                                            return TOKEN_STRAY;

%%

// The end of the Hollerith constant whose count and H were just read; 0 if the text is too short.
static int end_of_hollerith(const StatementText *text, Scan scan) {
    long count = strtol(text->text + scan.begin, NULL, 10);
    return count > 0 && count <= text->length - scan.end ? scan.end + (int)count : 0;
}

// The length in `character*8h` is no count.
static bool is_type_length(const Parser *parser) {
    return parser->tokens.count == 2 && parser->tokens.items[1].kind == '*';
}

void lex_statement(Parser *parser) {
    const StatementText *text = parser->text;
    Scan scan = {0};
    yyscan_t scanner;
    if (yylex_init_extra(&scan, &scanner)) {
        parser_fail(parser, parser_span(parser, 0, 0), "out of memory");
        return;
    }
    YY_BUFFER_STATE buffer = yy_scan_bytes(text->text, text->length, scanner);
    for (int kind; (kind = yylex(scanner));) {
        if (kind == TOKEN_HOLLERITH) {
            int end = is_type_length(parser) ? 0 : end_of_hollerith(text, scan);
            kind = end ? kind : TOKEN_INTEGER;
            scan.end = end ? end : scan.end - 1;
            yy_delete_buffer(buffer, scanner);
            buffer = yy_scan_bytes(text->text + scan.end, text->length - scan.end, scanner);
        }
        parser_add_token(parser, kind, scan.begin, scan.end);
    }
    yylex_destroy(scanner);
}
