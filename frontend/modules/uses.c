#include "frontend/modules/uses.h"

typedef struct Search {
    UseVisitor *visit;
    void *state;
} Search;

static void search_statement(Stmt *stmt, void *state) {
    const Search *search = state;
    if (stmt->kind == STMT_USE)
        search->visit(&stmt->use, search->state);
    if (stmt->kind == STMT_INTERFACE)
        VEC_EACH (body, stmt->interface.bodies)
            uses_in_unit(*body, search->visit, search->state);
    stmt_visit_children(stmt, search_statement, state);
}

void uses_in_statement(Stmt *stmt, UseVisitor *visit, void *state) {
    search_statement(stmt, &(Search){visit, state});
}

void uses_in_unit(const Unit *unit, UseVisitor *visit, void *state) {
    VEC_EACH (stmt, unit->statements)
        uses_in_statement(*stmt, visit, state);
    VEC_EACH (inner, unit->contained)
        uses_in_unit(*inner, visit, state);
}
