/* One Fortran statement (F2018, with CUDA Fortran and the common extensions), once classify.c has
   found its keywords. The result goes in Parser.statement. Actions know nothing of symbols. */
%require "3.6"
%expect 0
%locations
%param {Parser *p}
%define api.pure full
%define api.prefix {fortran_}
%define api.token.prefix {TOKEN_}
%define api.location.type {Span}
%define parse.lac full
%define parse.error custom

%code requires {
#include "frontend/parse/statement.h"
}

%code {
#include "frontend/parse/build.h"

/* An empty rule has an empty span, which adds nothing to the span of the rule around it. */
#define YYLLOC_DEFAULT(span, parts, count)                                                         \
    do {                                                                                           \
        (span) = (Span){0};                                                                        \
        for (int part = 1; part <= (count); part++)                                                \
            (span) = parser_join_spans(span, YYRHSLOC(parts, part));                               \
    } while (0)

#define fortran_lex(value, span, parser) parser_next_token(parser, &(value)->name, span)

/* Syntax errors go to yyreport_syntax_error, so this is only called when the stack is full. */
#define fortran_error(span, parser, message)                                                       \
    ((void)(message), parser_fail(parser, *(span), "this statement is nested too deeply"))

#define STMT(...) BUILD_STMT(p, __VA_ARGS__)
#define BARE(kind) BUILD_STMT(p, kind, .label = 0)
#define UNIT(...) build_unit(p, (Unit){.kind = __VA_ARGS__})
#define DECLARE(...) build_declaration(p, (Declaration){__VA_ARGS__})
#define OPERATE(left, op, span, right) build_operation(p, left, op, span, right)
#define PUSH(list, ...) VEC_PUSH(&p->context->arena, &(list), __VA_ARGS__)
#define EMPTY(list) ((list) = (__typeof__(list)){0})
#define START(list, ...) do { EMPTY(list); PUSH(list, __VA_ARGS__); } while (0)
#define NO_NAME ((NameRef){0})
#define NO_ARGUMENTS ((ArgumentList){0})
#define NO_ITEMS ((ExprList){0})
}

%union {
    bool flag;
    int number;
    Operator op;
    Name word;
    NameRef name;
    NameRefList names;
    Expr *expr;
    ExprList exprs;
    Argument argument;
    ArgumentList arguments;
    TypeSpec *type;
    ArraySpec *shape;
    AttributeList attributes;
    Entity entity;
    EntityList entities;
    UseItem use_item;
    DataSet data_set;
    Association association;
    LoopControl control;
    LoopControlList controls;
    Clause clause;
    ClauseList clauses;
    Chevrons *chevrons;
    Arm arm;
    Stmt *stmt;
    Unit *unit;
}

/* From the lexer. */
%token END_OF_STATEMENT 0
%token <name> NAME
%token INTEGER REAL LOGICAL STRING BOZ HOLLERITH OPEN_QUOTE STRAY
%token POWER CONCAT EQ NE LT LE GT GE NOT AND OR EQV NEQV DEFINED_OPERATOR
%token ARROW COLONS DOTS OPEN_ARRAY CLOSE_ARRAY OPEN_CHEVRONS CLOSE_CHEVRONS

/* From the classifier: the start of a statement, as in keywords.def. */
%token PROGRAM MODULE SUBMODULE BLOCK_DATA SUBROUTINE FUNCTION MODULE_PROCEDURE CONTAINS ENTRY END
%token USE IMPORT IMPLICIT IMPLICIT_NONE PROCEDURE PROCEDURE_LIST BINDING GENERIC FINAL
%token CRAY_POINTER COMMON EQUIVALENCE NAMELIST DATA FORMAT ENUMERATOR
%token TYPE INTERFACE ABSTRACT_INTERFACE ENUM IGNORE_TKR KERNEL_DO
%token IF ELSE_IF WHERE ELSE_WHERE FORALL DO ASSOCIATE BLOCK
%token SELECT_CASE SELECT_TYPE SELECT_RANK CASE RANK DEFAULT
%token CALL CONTINUE CYCLE EXIT GO_TO RETURN ALLOCATE DEALLOCATE NULLIFY
%token <name> PREFIX TYPE_WORD DERIVED_WORD ATTRIBUTE PARAMETER TYPE_GUARD STOP
%token <name> IO IO_WITH_FORMAT IO_WITH_UNIT

/* From the classifier: inside a statement. */
%token THEN WHILE CONCURRENT DIMENSION FORMAT_TEXT OPEN_LETTERS OPEN_LIST
%token <name> DERIVED_NAME GENERIC_SPEC

%type <flag> opt_coshape
%type <number> label opt_label
%type <op> sign add_operator multiply_operator relation equivalence_operator
%type <word> reduction_operator
%type <name> opt_name generic_name opt_generic_name block_name dummy opt_interface_name
%type <names> names generic_names dummies dummy_list opt_dummy_list
%type <expr> expr opt_expr equivalence disjunction conjunction negation comparison concatenation
%type <expr> sum signed_term term signed_factor factor operand primary literal designator variable
%type <expr> subscript range item implied_do star dimension length opt_length format
%type <expr> data_value data_constant data_object launch_value launch_extent opt_depth opt_quiet
%type <exprs> items opt_items io_items more_items dimensions data_values data_objects
%type <exprs> designators variables case_values launch_extents
%type <argument> argument launch_argument
%type <arguments> arguments opt_arguments parenthesised opt_parenthesised launch_arguments
%type <type> intrinsic_type bare_type declared_type opt_type_and_colons
%type <shape> shape opt_shape
%type <attributes> attribute attributes attributes_and_colons statement_attribute
%type <entity> entity declarator shaped_name named_constant binding
%type <entities> entities named_constants bindings cray_pairs common_members namelist_members
%type <use_item> use_item rename
%type <data_set> data_set
%type <association> association selector
%type <control> do_control index_control
%type <controls> index_controls
%type <clause> clause
%type <clauses> clauses
%type <chevrons> chevrons opt_loop_chevrons
%type <arm> arm
%type <stmt> specification opener action bare_action assignment use use_module use_renames use_only
%type <stmt> use_only_items import implicit_rules letters data equivalence_sets ignore_tkr ignored
%type <stmt> logical_if kernel_loop loop index_header associations labels
%type <unit> heading procedure_heading prefix prefixes

%%

statement
    : specification                 { p->statement.stmt = $1; }
    | opener                        { p->statement.stmt = $1; }
    | action                        { p->statement.stmt = $1; }
    | logical_if                    { p->statement.stmt = $1; }
    | kernel_loop                   { p->statement.stmt = $1; }
    | heading                       { p->statement.unit = $1; }
    | arm opt_name                  { p->statement.arm = $1; p->statement.name = $2; }
    | END opt_generic_name          { p->statement.name = $2; }
    | CONTAINS
    ;

/* Names and lists. */

opt_comma: %empty | ',';
opt_colons: %empty | COLONS;
opt_name: %empty { $$ = NO_NAME; } | NAME;
generic_name: NAME | GENERIC_SPEC { $$ = build_generic_name(p, $1); };
opt_generic_name: %empty { $$ = NO_NAME; } | generic_name;
block_name: '/' NAME '/' { $$ = build_block_name(p, $2, @$); };
label: INTEGER { $$ = build_label(p, @1); };
opt_label: %empty { $$ = 0; } | label;
names: NAME { START($$, $1); } | names ',' NAME { $$ = $1; PUSH($$, $3); };

generic_names
    : generic_name                      { START($$, $1); }
    | generic_names ',' generic_name    { $$ = $1; PUSH($$, $3); }
    ;

/* Program units (F2018 14, 15.6). */

heading
    : PROGRAM NAME                  { $$ = UNIT(UNIT_PROGRAM, .name = $NAME); }
    | MODULE NAME                   { $$ = UNIT(UNIT_MODULE, .name = $NAME); }
    | BLOCK_DATA opt_name           { $$ = UNIT(UNIT_BLOCK_DATA, .name = $opt_name); }
    | MODULE_PROCEDURE NAME         { $$ = UNIT(UNIT_MODULE_PROCEDURE, .name = $NAME); }
    | SUBMODULE '(' NAME[ancestor] ')' NAME[name]
        { $$ = UNIT(UNIT_SUBMODULE, .name = $name, .ancestor = $ancestor); }
    | SUBMODULE '(' NAME[ancestor] ':' NAME[parent] ')' NAME[name]
        { $$ = UNIT(UNIT_SUBMODULE, .name = $name, .ancestor = $ancestor, .parent = $parent); }
    | procedure_heading
    | prefixes procedure_heading    { $$ = build_prefixed(p, $1, $2); }
    ;

procedure_heading
    : SUBROUTINE NAME opt_dummy_list    { $$ = UNIT(UNIT_SUBROUTINE, .name = $2, .dummies = $3); }
    | FUNCTION NAME dummy_list          { $$ = UNIT(UNIT_FUNCTION, .name = $2, .dummies = $3); }
    | procedure_heading NAME parenthesised
        { $$ = build_suffix(p, $1, $2, $3, parser_join_spans(@2, @3)); }
    ;

prefixes: prefix | prefixes prefix { $$ = build_prefixed(p, $1, $2); };

prefix
    : PREFIX opt_parenthesised
        { $$ = UNIT(UNIT_FUNCTION, .prefixes = build_attribute(p, $1, $2, @$)); }
    | declared_type             { $$ = UNIT(UNIT_FUNCTION, .result_type = $1); }
    ;

opt_dummy_list: %empty { EMPTY($$); } | dummy_list;
dummy_list: '(' ')' { EMPTY($$); } | '(' dummies ')' { $$ = $2; };
dummies: dummy { START($$, $1); } | dummies ',' dummy { $$ = $1; PUSH($$, $3); };
dummy: NAME | '*' { $$ = (NameRef){context_name(p->context, "*"), @1}; };

entry_suffixes
    : %empty
    | entry_suffixes NAME parenthesised { build_expect_word(p, $2, "result bind"); }
    ;

/* Types (F2018 7). */

intrinsic_type
    : TYPE_WORD opt_parenthesised   { $$ = build_intrinsic_type(p, $1, $2, @$); }
    | TYPE_WORD length              { $$ = build_sized_type(p, $1, $2, @$); }
    ;

bare_type
    : intrinsic_type
    | DERIVED_NAME opt_parenthesised    { $$ = build_derived_type(p, $1, $2, @$); }
    ;

declared_type
    : intrinsic_type
    | DERIVED_WORD '(' bare_type ')'    { $$ = build_wrapped_type(p, $1, $3, @$); }
    | DERIVED_WORD '(' '*' ')'          { $$ = build_wrapped_type(p, $1, NULL, @$); }
    ;

opt_type_and_colons: %empty { $$ = NULL; } | bare_type COLONS { $$ = $1; };

length
    : '*' INTEGER               { $$ = build_literal(p, TYPE_INTEGER, @2); }
    | '*' '(' expr ')'          { $$ = $3; }
    | '*' '(' star ')'          { $$ = $3; }
    | '*' '(' ':' ')'           { $$ = build_range(p, NULL, NULL, NULL, @3); }
    ;

/* Specification statements (F2018 8). */

specification
    : declared_type attributes_and_colons entities
        { $$ = DECLARE(.type = $1, .attributes = $2, .entities = $3); }
    | PROCEDURE '(' opt_name[name] ')' attributes_and_colons[list] entities
        { $$ = DECLARE(.is_procedure = true, .interface_name = $name, .attributes = $list,
              .entities = $entities); }
    | PROCEDURE '(' declared_type[type] ')' attributes_and_colons[list] entities
        { $$ = DECLARE(.is_procedure = true, .type = $type, .attributes = $list,
              .entities = $entities); }
    | statement_attribute                       { $$ = DECLARE(.attributes = $1); }
    | statement_attribute opt_colons entities   { $$ = DECLARE(.attributes = $1, .entities = $3); }
    | PARAMETER '(' named_constants ')'
        { $$ = DECLARE(.attributes = build_attribute(p, $1, NO_ARGUMENTS, @1), .entities = $3); }
    | ENUMERATOR opt_colons entities            { $$ = DECLARE(.entities = $3); }
    | BINDING opt_interface_name attributes_and_colons bindings
        { $$ = STMT(STMT_BINDING, .binding = {BINDING_SPECIFIC, $2, $3, .entities = $4}); }
    | GENERIC attributes COLONS generic_name ARROW names
        { $$ = STMT(STMT_BINDING, .binding = {BINDING_GENERIC, .attributes = $2, .generic = $4,
              .names = $6}); }
    | FINAL opt_colons names
        { $$ = STMT(STMT_BINDING, .binding = {BINDING_FINAL, .names = $3}); }
    | PROCEDURE_LIST opt_colons names   { $$ = STMT(STMT_PROCEDURE_LIST, .names = $3); }
    | IMPLICIT implicit_rules           { $$ = $2; }
    | IMPLICIT_NONE opt_dummy_list      { $$ = build_implicit_none(p, $2); }
    | CRAY_POINTER cray_pairs           { $$ = STMT(STMT_CRAY_POINTER, .entities = $2); }
    | COMMON common_members             { $$ = STMT(STMT_COMMON, .entities = $2); }
    | NAMELIST namelist_members         { $$ = STMT(STMT_NAMELIST, .entities = $2); }
    | EQUIVALENCE equivalence_sets      { $$ = $2; }
    | FORMAT FORMAT_TEXT                { $$ = build_format(p, @2); }
    | ENTRY NAME opt_dummy_list entry_suffixes
        { $$ = BARE(STMT_ENTRY); PUSH($$->names, $2);
          VEC_EACH (dummy, $3) PUSH($$->names, *dummy); }
    | use
    | import
    | data
    | ignore_tkr
    ;

statement_attribute: ATTRIBUTE opt_parenthesised { $$ = build_attribute(p, $1, $2, @$); };
attributes_and_colons: %empty { EMPTY($$); } | attributes COLONS { $$ = $1; };

attributes
    : %empty                    { EMPTY($$); }
    | attributes ',' attribute  { $$ = build_more_attributes(p, $1, $3); }
    ;

attribute
    : NAME opt_parenthesised    { $$ = build_attribute(p, $1, $2, @$); }
    | DIMENSION shape           { $$ = build_dimension(p, $2, @$); }
    | NAME '[' dimensions ']'
        { build_expect_word(p, $1, "codimension"); $$ = build_attribute(p, $1, NO_ARGUMENTS, @$); }
    ;

opt_shape: %empty { $$ = NULL; } | shape;
opt_coshape: %empty { $$ = false; } | '[' dimensions ']' { $$ = true; };
opt_length: %empty { $$ = NULL; } | length;

shape
    : '(' dimensions ')'        { $$ = build_shape(p, $2, @$); }
    | '(' DOTS ')'              { $$ = build_shape(p, NO_ITEMS, @$); }
    ;

dimensions: dimension { START($$, $1); } | dimensions ',' dimension { $$ = $1; PUSH($$, $3); };

dimension
    : expr
    | star
    | ':'                       { $$ = build_range(p, NULL, NULL, NULL, @$); }
    | expr ':' opt_expr         { $$ = build_range(p, $1, $3, NULL, @$); }
    | expr ':' star             { $$ = build_range(p, $1, $3, NULL, @$); }
    ;

entities: entity { START($$, $1); } | entities ',' entity { $$ = $1; PUSH($$, $3); };

entity
    : declarator
    | declarator '=' expr               { $$ = $1; $$.span = @$; $$.initializer = $3; }
    | declarator ARROW expr
        { $$ = $1; $$.span = @$; $$.initializer = $3; $$.points = true; }
    | declarator '/' data_values '/'    { $$ = $1; $$.span = @$; $$.old_style_values = $3; }
    | block_name                        { $$ = (Entity){.name = $1, @$}; }
    | GENERIC_SPEC                      { $$ = (Entity){.name = build_generic_name(p, $1), @$}; }
    ;

declarator
    : shaped_name opt_coshape opt_length { $$ = $1; $$.span = @$; $$.coarray = $2; $$.length = $3; }
    ;

shaped_name: NAME opt_shape { $$ = (Entity){$1, @$, .shape = $2}; };
named_constant: NAME '=' expr { $$ = (Entity){$1, @$, .initializer = $3}; };

named_constants
    : named_constant                        { START($$, $1); }
    | named_constants ',' named_constant    { $$ = $1; PUSH($$, $3); }
    ;

opt_interface_name: %empty { $$ = NO_NAME; } | '(' NAME ')' { $$ = $2; };
bindings: binding { START($$, $1); } | bindings ',' binding { $$ = $1; PUSH($$, $3); };

binding
    : NAME                      { $$ = (Entity){.name = $1, @$}; }
    | NAME ARROW NAME
        { $$ = (Entity){$1, @$, .initializer = build_name(p, $3), .points = true}; }
    ;

use: use_module | use_renames | use_only | use_only_items;

use_module
    : USE opt_colons NAME       { $$ = build_use(p, NO_NAME, $3); }
    | USE ',' NAME COLONS NAME  { $$ = build_use(p, $3, $5); }
    ;

use_renames
    : use_module ',' rename     { $$ = $1; PUSH($$->use.items, $3); }
    | use_renames ',' rename    { $$ = $1; PUSH($$->use.items, $3); }
    ;

use_only
    : use_module ',' NAME ':' { build_expect_word(p, $3, "only"); $$ = $1; $$->use.only = true; }
    ;

use_only_items
    : use_only use_item             { $$ = $1; PUSH($$->use.items, $2); }
    | use_only_items ',' use_item   { $$ = $1; PUSH($$->use.items, $3); }
    ;

use_item: rename | generic_name { $$ = (UseItem){$1, $1}; };
rename: generic_name ARROW generic_name { $$ = (UseItem){$1, $3}; };

import
    : IMPORT                            { $$ = BARE(STMT_IMPORT); }
    | IMPORT opt_colons generic_names   { $$ = STMT(STMT_IMPORT, .names = $3); }
    | IMPORT ',' NAME
        { build_expect_word(p, $3, "none all"); $$ = BARE(STMT_IMPORT); }
    | IMPORT ',' NAME ':' generic_names
        { build_expect_word(p, $3, "only"); $$ = STMT(STMT_IMPORT, .names = $5); }
    ;

implicit_rules
    : declared_type OPEN_LETTERS letters ')'
        { $$ = build_implicit_type(p, NULL, $1, $3); }
    | implicit_rules ',' declared_type OPEN_LETTERS letters ')'
        { $$ = build_implicit_type(p, $1, $3, $5); }
    ;

letters
    : NAME                      { $$ = build_implicit_letters(p, NULL, $1, $1); }
    | NAME '-' NAME             { $$ = build_implicit_letters(p, NULL, $1, $3); }
    | letters ',' NAME          { $$ = build_implicit_letters(p, $1, $3, $3); }
    | letters ',' NAME '-' NAME { $$ = build_implicit_letters(p, $1, $3, $5); }
    ;

cray_pairs
    : '(' NAME ',' shaped_name ')'
        { START($$, (Entity){.name = $2, @2}); PUSH($$, $4); }
    | cray_pairs ',' '(' NAME ',' shaped_name ')'
        { $$ = $1; PUSH($$, (Entity){.name = $4, @4}); PUSH($$, $6); }
    ;

common_block: block_name | '/' '/' | CONCAT;

common_members
    : shaped_name                                       { START($$, $1); }
    | common_block shaped_name                          { START($$, $2); }
    | common_members ',' shaped_name                    { $$ = $1; PUSH($$, $3); }
    | common_members opt_comma common_block shaped_name { $$ = $1; PUSH($$, $4); }
    ;

namelist_members
    : block_name NAME
        { START($$, (Entity){.name = $1, @1}); PUSH($$, (Entity){.name = $2, @2}); }
    | namelist_members ',' NAME { $$ = $1; PUSH($$, (Entity){.name = $3, @3}); }
    | namelist_members opt_comma block_name NAME
        { $$ = $1; PUSH($$, (Entity){.name = $3, @3}); PUSH($$, (Entity){.name = $4, @4}); }
    ;

equivalence_sets
    : '(' designators ')'                       { $$ = STMT(STMT_EQUIVALENCE, .expressions = $2); }
    | equivalence_sets ',' '(' designators ')'
        { $$ = $1; VEC_EACH (object, $4) PUSH($$->expressions, *object); }
    ;

data
    : DATA data_set             { $$ = BARE(STMT_DATA); PUSH($$->data, $2); }
    | data opt_comma data_set   { $$ = $1; PUSH($$->data, $3); }
    ;

data_set: data_objects '/' data_values '/' { $$ = (DataSet){$1, $3}; };

data_objects
    : data_object { START($$, $1); }
    | data_objects ',' data_object { $$ = $1; PUSH($$, $3); }
    ;

data_object: designator | implied_do;
data_values: data_value { START($$, $1); } | data_values ',' data_value { $$ = $1; PUSH($$, $3); };
data_value: data_constant | primary '*' data_constant { $$ = OPERATE($1, OP_MULTIPLY, @2, $3); };
data_constant: primary | sign primary { $$ = OPERATE(NULL, $1, @1, $2); };

/* Directives. */

ignore_tkr
    : IGNORE_TKR opt_colons                 { $$ = build_ignored(p, NULL, NO_NAME, NO_NAME); }
    | IGNORE_TKR opt_colons '(' NAME ')'    { $$ = build_ignored(p, NULL, $4, NO_NAME); }
    | ignored
    | ignored ','
    ;

ignored
    : IGNORE_TKR opt_colons NAME                { $$ = build_ignored(p, NULL, NO_NAME, $3); }
    | IGNORE_TKR opt_colons '(' NAME ')' opt_colons NAME
        { $$ = build_ignored(p, NULL, $4, $7); }
    | IGNORE_TKR ',' opt_interface_name NAME    { $$ = build_ignored(p, NULL, $3, $4); }
    | ignored opt_comma opt_interface_name NAME { $$ = build_ignored(p, $1, $3, $4); }
    ;

kernel_loop
    : KERNEL_DO opt_depth opt_loop_chevrons clauses
        { $$ = STMT(STMT_KERNEL_LOOP, .kernel_loop = {$2, $3,
              .clauses = build_clauses(p, $4, "reduce reduction")}); }
    ;

opt_depth: %empty { $$ = NULL; } | '(' opt_expr ')' { $$ = $2; };
opt_loop_chevrons: %empty { $$ = NULL; } | chevrons;
chevrons: OPEN_CHEVRONS launch_arguments CLOSE_CHEVRONS { $$ = build_chevrons(p, $2, @$); };

launch_arguments
    : launch_argument                       { START($$, $1); }
    | launch_arguments ',' launch_argument  { $$ = $1; PUSH($$, $3); }
    ;

launch_argument
    : launch_value              { $$ = (Argument){NULL, $1, @$}; }
    | NAME '=' launch_value     { $$ = (Argument){$1.name, $3, @$}; }
    ;

launch_value: launch_extent | OPEN_LIST launch_extents ')' { $$ = build_array(p, NULL, $2, @$); };
launch_extent: expr | star;

launch_extents
    : launch_extent                     { START($$, $1); }
    | launch_extents ',' launch_extent  { $$ = $1; PUSH($$, $3); }
    ;

clauses: %empty { EMPTY($$); } | clauses opt_comma clause { $$ = $1; PUSH($$, $3); };

clause
    : NAME '(' variables ')'                        { $$ = (Clause){$1, NULL, $3}; }
    | NAME '(' reduction_operator ':' variables ')' { $$ = (Clause){$1, $3, $5}; }
    ;

reduction_operator
    : NAME                      { $$ = $1.name; }
    | add_operator              { $$ = context_name(p->context, operator_text($1)); }
    | '*'                       { $$ = context_name(p->context, "*"); }
    | AND                       { $$ = context_name(p->context, ".and."); }
    | OR                        { $$ = context_name(p->context, ".or."); }
    | equivalence_operator      { $$ = context_name(p->context, operator_text($1)); }
    ;

variables: variable { START($$, $1); } | variables ',' variable { $$ = $1; PUSH($$, $3); };

/* Constructs (F2018 11.1). nest.c fills their bodies. */

opener
    : TYPE attributes_and_colons NAME opt_dummy_list
        { $$ = STMT(STMT_TYPE_DEFINITION, .type_definition = {$3, $2, .type_parameters = $4}); }
    | INTERFACE opt_generic_name    { $$ = STMT(STMT_INTERFACE, .interface = {.generic = $2}); }
    | ABSTRACT_INTERFACE            { $$ = STMT(STMT_INTERFACE, .interface = {.abstract = true}); }
    | ENUM ',' NAME parenthesised   { build_expect_word(p, $3, "bind"); $$ = BARE(STMT_ENUM); }
    | IF '(' expr ')' THEN          { $$ = build_conditional(p, STMT_IF, $3, NULL); }
    | WHERE '(' expr ')'            { $$ = build_conditional(p, STMT_WHERE, $3, NULL); }
    | FORALL index_header           { $$ = $2; }
    | DO opt_label
        { $$ = STMT(STMT_DO, .loop = {.end_label = $2, .end_label_span = @2}); }
    | DO opt_label opt_comma loop
        { $$ = $4; $$->loop.end_label = $2; $$->loop.end_label_span = @2; }
    | SELECT_CASE '(' expr ')'      { $$ = STMT(STMT_SELECT_CASE, .select = {.selector = $3}); }
    | SELECT_TYPE '(' selector ')'
        { $$ = STMT(STMT_SELECT_TYPE, .select = {$3.name, .selector = $3.selector}); }
    | SELECT_RANK '(' selector ')'
        { $$ = STMT(STMT_SELECT_RANK, .select = {$3.name, .selector = $3.selector}); }
    | ASSOCIATE '(' associations ')' { $$ = $3; }
    | BLOCK                         { $$ = BARE(STMT_BLOCK); }
    ;

arm
    : DEFAULT                       { EMPTY($$); }
    | ELSE_IF '(' expr ')' THEN     { $$ = (Arm){.condition = $3}; }
    | ELSE_WHERE                    { EMPTY($$); }
    | ELSE_WHERE '(' expr ')'       { $$ = (Arm){.condition = $3}; }
    | CASE '(' case_values ')'      { $$ = (Arm){.values = $3}; }
    | RANK '(' launch_extent ')'    { EMPTY($$); PUSH($$.values, $3); }
    | TYPE_GUARD '(' bare_type ')'  { $$ = (Arm){.type = build_wrapped_type(p, $1, $3, @3)}; }
    ;

case_values
    : expr                      { START($$, $1); }
    | range                     { START($$, $1); }
    | case_values ',' expr      { $$ = $1; PUSH($$, $3); }
    | case_values ',' range     { $$ = $1; PUSH($$, $3); }
    ;

loop
    : do_control                { $$ = BARE(STMT_DO); PUSH($$->loop.controls, $1); }
    | WHILE '(' expr ')'        { $$ = STMT(STMT_DO, .loop = {.condition = $3}); }
    | CONCURRENT index_header clauses
        { $$ = $2; $$->kind = STMT_DO_CONCURRENT;
          $$->loop.clauses = build_clauses(p, $3, "local local_init shared default reduce"); }
    ;

do_control
    : NAME '=' expr ',' expr            { $$ = (LoopControl){build_name(p, $1), $3, $5, NULL}; }
    | NAME '=' expr ',' expr ',' expr   { $$ = (LoopControl){build_name(p, $1), $3, $5, $7}; }
    ;

index_header
    : '(' opt_type_and_colons[type] index_controls[list] ')'
        { $$ = STMT(STMT_FORALL, .loop = {$list, .index_type = $type}); }
    | '(' opt_type_and_colons[type] index_controls[list] ',' expr[mask] ')'
        { $$ = STMT(STMT_FORALL, .loop = {$list, $mask, .index_type = $type}); }
    ;

index_controls
    : index_control                     { START($$, $1); }
    | index_controls ',' index_control  { $$ = $1; PUSH($$, $3); }
    ;

index_control
    : NAME '=' expr ':' expr            { $$ = (LoopControl){build_name(p, $1), $3, $5, NULL}; }
    | NAME '=' expr ':' expr ':' expr   { $$ = (LoopControl){build_name(p, $1), $3, $5, $7}; }
    ;

selector: association | expr { $$ = (Association){.selector = $1}; };
association: NAME ARROW expr { $$ = (Association){.name = $1, .selector = $3}; };

associations
    : association                   { $$ = BARE(STMT_ASSOCIATE); PUSH($$->block.associations, $1); }
    | associations ',' association  { $$ = $1; PUSH($$->block.associations, $3); }
    ;

/* Action statements (F2018 R515). */

logical_if: IF '(' expr ')' action { $$ = build_conditional(p, STMT_IF, $3, $5); };
action: assignment | bare_action { $$ = $1; $$->span = @$; };

assignment
    : designator '=' expr
        { $$ = STMT(STMT_ASSIGNMENT, .span = @$, .assignment = {.target = $1, .value = $3}); }
    | designator ARROW expr
        { $$ = STMT(STMT_POINTER_ASSIGNMENT, .span = @$, .assignment = {.target = $1,
              .value = $3}); }
    ;

bare_action
    : CALL designator                   { $$ = STMT(STMT_CALL, .call = {.expr = $2}); }
    | CALL designator chevrons          { $$ = build_launch(p, $2, $3, NULL); }
    | CALL designator chevrons '(' opt_arguments ')'
        { $$ = build_launch(p, $2, $3, build_apply(p, $2, $5, parser_join_spans(@2, @6))); }
    | WHERE '(' expr ')' assignment     { $$ = build_conditional(p, STMT_WHERE, $3, $5); }
    | FORALL index_header assignment    { $$ = $2; PUSH($$->loop.body, $3); }
    | CONTINUE                          { $$ = BARE(STMT_CONTINUE); }
    | CYCLE opt_name                    { $$ = STMT(STMT_CYCLE, .leave = {.name = $2.name}); }
    | EXIT opt_name                     { $$ = STMT(STMT_EXIT, .leave = {.name = $2.name}); }
    | GO_TO label                       { $$ = BARE(STMT_GOTO); PUSH($$->jump.labels, $2); }
    | GO_TO '(' labels ')' opt_comma expr { $$ = $3; $$->jump.selector = $6; }
    | IF '(' expr ')' label[negative] ',' label[zero] ',' label[positive]
        { $$ = STMT(STMT_ARITHMETIC_IF, .jump = {.selector = $expr});
          PUSH($$->jump.labels, $negative); PUSH($$->jump.labels, $zero);
          PUSH($$->jump.labels, $positive); }
    | RETURN                            { $$ = BARE(STMT_RETURN); }
    | RETURN expr                       { $$ = BARE(STMT_RETURN); PUSH($$->expressions, $2); }
    | STOP opt_expr opt_quiet
        { $$ = STMT(STMT_STOP, .stop = {!name_is($1.name, "stop"), $2, $3}); }
    | ALLOCATE '(' opt_type_and_colons arguments ')'
        { $$ = build_allocation(p, STMT_ALLOCATE, $3, $4); }
    | DEALLOCATE parenthesised          { $$ = build_allocation(p, STMT_DEALLOCATE, NULL, $2); }
    | NULLIFY '(' designators ')'       { $$ = STMT(STMT_NULLIFY, .expressions = $3); }
    | IO parenthesised io_items         { $$ = build_io(p, $1, $2, $3); }
    | IO_WITH_FORMAT format             { $$ = build_short_io(p, $1, "fmt", $2, NO_ITEMS); }
    | IO_WITH_FORMAT format ',' items   { $$ = build_short_io(p, $1, "fmt", $2, $4); }
    | IO_WITH_UNIT expr                 { $$ = build_short_io(p, $1, NULL, $2, NO_ITEMS); }
    ;

labels
    : label                     { $$ = BARE(STMT_GOTO); PUSH($$->jump.labels, $1); }
    | labels ',' label          { $$ = $1; PUSH($$->jump.labels, $3); }
    ;

opt_quiet
    : %empty { $$ = NULL; }
    | ',' NAME '=' expr { build_expect_word(p, $2, "quiet"); $$ = $4; }
    ;

designators: designator { START($$, $1); } | designators ',' designator { $$ = $1; PUSH($$, $3); };
format: expr | star;
io_items: opt_items | ',' items { $$ = $2; };

/* Expressions (F2018 10.1.2). As in gfortran, a sign may follow an operator: a**-b*c is
   (a**(-b))*c. */

opt_expr: %empty { $$ = NULL; } | expr;
expr: equivalence | expr DEFINED_OPERATOR equivalence { $$ = OPERATE($1, OP_DEFINED, @2, $3); };

equivalence
    : disjunction
    | equivalence equivalence_operator disjunction { $$ = OPERATE($1, $2, @2, $3); }
    ;

disjunction: conjunction | disjunction OR conjunction { $$ = OPERATE($1, OP_OR, @2, $3); };
conjunction: negation | conjunction AND negation { $$ = OPERATE($1, OP_AND, @2, $3); };
negation: comparison | NOT negation { $$ = OPERATE(NULL, OP_NOT, @1, $2); };
comparison: concatenation | concatenation relation concatenation { $$ = OPERATE($1, $2, @2, $3); };
concatenation: sum | concatenation CONCAT sum { $$ = OPERATE($1, OP_CONCAT, @2, $3); };
sum: signed_term | sum add_operator signed_term { $$ = OPERATE($1, $2, @2, $3); };
signed_term: term | sign signed_term { $$ = OPERATE(NULL, $1, @1, $2); };
term: factor | term multiply_operator signed_factor { $$ = OPERATE($1, $2, @2, $3); };
signed_factor: factor | sign signed_factor { $$ = OPERATE(NULL, $1, @1, $2); };
factor: operand | operand POWER signed_factor { $$ = OPERATE($1, OP_POWER, @2, $3); };
operand: primary | DEFINED_OPERATOR primary { $$ = OPERATE(NULL, OP_DEFINED, @1, $2); };

sign: '+' { $$ = OP_PLUS; } | '-' { $$ = OP_NEGATE; };
add_operator: '+' { $$ = OP_ADD; } | '-' { $$ = OP_SUBTRACT; };
multiply_operator: '*' { $$ = OP_MULTIPLY; } | '/' { $$ = OP_DIVIDE; };
equivalence_operator: EQV { $$ = OP_EQV; } | NEQV { $$ = OP_NEQV; };

relation
    : EQ { $$ = OP_EQ; } | NE { $$ = OP_NE; } | LT { $$ = OP_LT; }
    | LE { $$ = OP_LE; } | GT { $$ = OP_GT; } | GE { $$ = OP_GE; }
    ;

primary
    : literal
    | designator
    | STRING parenthesised
        { $$ = build_apply(p, build_literal(p, TYPE_CHARACTER, @1), $2, @$); }
    | '(' expr ')'              { $$ = build_parentheses(p, $2, @$); }
    | '(' expr ',' expr ')'     { $$ = build_complex(p, $2, $4, @$); }
    | '[' opt_type_and_colons opt_items ']'                 { $$ = build_array(p, $2, $3, @$); }
    | OPEN_ARRAY opt_type_and_colons opt_items CLOSE_ARRAY  { $$ = build_array(p, $2, $3, @$); }
    ;

literal
    : INTEGER                   { $$ = build_literal(p, TYPE_INTEGER, @1); }
    | REAL                      { $$ = build_literal(p, TYPE_REAL, @1); }
    | LOGICAL                   { $$ = build_literal(p, TYPE_LOGICAL, @1); }
    | STRING                    { $$ = build_literal(p, TYPE_CHARACTER, @1); }
    | BOZ                       { $$ = build_literal(p, TYPE_BOZ, @1); }
    | HOLLERITH                 { $$ = build_hollerith(p, @1); }
    ;

variable: NAME { $$ = build_name(p, $1); };
star: '*' { $$ = build_star(p, @1); };

designator
    : variable
    | designator '(' opt_arguments ')'  { $$ = build_apply(p, $1, $3, @$); }
    | designator '%' NAME               { $$ = build_member(p, $1, $3); }
    | designator '[' arguments ']'      { $$ = $1; parser_fail_unsupported(p, @2, "a coindex"); }
    ;

parenthesised: '(' arguments ')' { $$ = $2; };
opt_parenthesised: %empty { EMPTY($$); } | parenthesised;
opt_arguments: %empty { EMPTY($$); } | arguments;
arguments: argument { START($$, $1); } | arguments ',' argument { $$ = $1; PUSH($$, $3); };

argument
    : subscript                 { $$ = (Argument){NULL, $1, @$}; }
    | NAME '=' subscript        { $$ = (Argument){$1.name, $3, @$}; }
    ;

subscript
    : expr
    | range
    | star
    | '*' label                     { $$ = build_star(p, @$); }
    | opt_expr ':' expr ':' expr    { $$ = build_range(p, $1, $3, $5, @$); }
    | opt_expr ':' ':' expr         { $$ = build_range(p, $1, NULL, $4, @$); }
    | opt_expr COLONS expr          { $$ = build_range(p, $1, NULL, $3, @$); }
    ;

range: opt_expr ':' opt_expr { $$ = build_range(p, $1, $3, NULL, @$); };

opt_items: %empty { EMPTY($$); } | items;
items: item { START($$, $1); } | items ',' item { $$ = $1; PUSH($$, $3); };
item: expr | implied_do;

/* Spelled out so that nothing is reduced until `(a, b` is known not to be a complex constant. */
implied_do
    : '(' expr ',' do_control ')'
        { $$ = build_implied_do(p, $2, NO_ITEMS, $4, @$); }
    | '(' implied_do ',' do_control ')'
        { $$ = build_implied_do(p, $2, NO_ITEMS, $4, @$); }
    | '(' expr ',' more_items do_control ')'        { $$ = build_implied_do(p, $2, $4, $5, @$); }
    | '(' implied_do ',' more_items do_control ')'  { $$ = build_implied_do(p, $2, $4, $5, @$); }
    ;

more_items: item ',' { START($$, $1); } | more_items item ',' { $$ = $1; PUSH($$, $2); };

%%

static int yyreport_syntax_error(const yypcontext_t *context, Parser *p) {
    yysymbol_kind_t expected[YYNTOKENS];
    const char *names[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, expected, YYNTOKENS);
    for (int i = 0; i < count; i++)
        names[i] = yysymbol_name(expected[i]);
    parser_fail_expecting(p, names, count);
    return 0;
}
