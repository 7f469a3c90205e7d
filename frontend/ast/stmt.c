#include "frontend/ast/stmt.h"

#include "frontend/ast/symbol.h"

const char *attribute_text(AttributeKind kind) {
    static const char *const texts[] = {
#define ATTRIBUTE(id, spelling) spelling,
#include "frontend/ast/attributes.def"
    };
    return texts[kind];
}

typedef struct Walk {
    ExprVisitor *visit;
    void *state;
} Walk;

static void walk_one(Walk walk, Expr **expr) {
    if (*expr)
        walk.visit(expr, walk.state);
}

static void walk_list(Walk walk, ExprList list) {
    VEC_EACH (item, list)
        walk_one(walk, item);
}

static void walk_arguments(Walk walk, ArgumentList list) {
    VEC_EACH (item, list)
        walk_one(walk, &item->value);
}

static void walk_arms(Walk walk, ArmList arms) {
    VEC_EACH (arm, arms) {
        walk_one(walk, &arm->condition);
        walk_list(walk, arm->values);
    }
}

static void walk_loop(Walk walk, Loop *loop) {
    VEC_EACH (control, loop->controls) {
        walk_one(walk, &control->variable);
        walk_one(walk, &control->first);
        walk_one(walk, &control->last);
        walk_one(walk, &control->step);
    }
    walk_one(walk, &loop->condition);
}

void stmt_visit_expressions(Stmt *stmt, ExprVisitor *visit, void *state) {
    Walk walk = {visit, state};
    switch (stmt->kind) {
    case STMT_ASSIGNMENT:
    case STMT_POINTER_ASSIGNMENT:
        if (stmt->assignment.defined) {
            walk_one(walk, &stmt->assignment.defined);
            break;
        }
        walk_one(walk, &stmt->assignment.target);
        walk_list(walk, stmt->assignment.new_bounds);
        walk_one(walk, &stmt->assignment.value);
        break;
    case STMT_CALL:
        if (stmt->call.chevrons)
            walk_arguments(walk, stmt->call.chevrons->values);
        walk_one(walk, &stmt->call.expr);
        break;
    case STMT_IF:
    case STMT_WHERE: walk_arms(walk, stmt->arms); break;
    case STMT_DO:
    case STMT_DO_CONCURRENT:
    case STMT_FORALL: walk_loop(walk, &stmt->loop); break;
    case STMT_SELECT_CASE:
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK:
        walk_one(walk, &stmt->select.selector);
        walk_arms(walk, stmt->select.arms);
        break;
    case STMT_ASSOCIATE:
        VEC_EACH (association, stmt->block.associations)
            walk_one(walk, &association->selector);
        break;
    case STMT_GOTO:
    case STMT_ARITHMETIC_IF: walk_one(walk, &stmt->jump.selector); break;
    case STMT_RETURN:
    case STMT_NULLIFY: walk_list(walk, stmt->expressions); break;
    case STMT_STOP:
        walk_one(walk, &stmt->stop.code);
        walk_one(walk, &stmt->stop.quiet);
        break;
    case STMT_ALLOCATE:
    case STMT_DEALLOCATE:
        walk_list(walk, stmt->allocate.objects);
        walk_arguments(walk, stmt->allocate.options);
        break;
    case STMT_IO:
        walk_arguments(walk, stmt->io.controls);
        walk_list(walk, stmt->io.items);
        break;
    default: break;
    }
}

static void visit_body(StmtList body, StmtVisitor *visit, void *state) {
    VEC_EACH (child, body)
        visit(*child, state);
}

static void visit_arms(ArmList arms, StmtVisitor *visit, void *state) {
    VEC_EACH (arm, arms)
        visit_body(arm->body, visit, state);
}

void stmt_visit_children(Stmt *stmt, StmtVisitor *visit, void *state) {
    switch (stmt->kind) {
    case STMT_IF:
    case STMT_WHERE: visit_arms(stmt->arms, visit, state); break;
    case STMT_DO:
    case STMT_DO_CONCURRENT:
    case STMT_FORALL: visit_body(stmt->loop.body, visit, state); break;
    case STMT_SELECT_CASE:
    case STMT_SELECT_TYPE:
    case STMT_SELECT_RANK: visit_arms(stmt->select.arms, visit, state); break;
    case STMT_ASSOCIATE:
    case STMT_BLOCK: visit_body(stmt->block.body, visit, state); break;
    case STMT_KERNEL_LOOP:
        if (stmt->kernel_loop.loop)
            visit(stmt->kernel_loop.loop, state);
        break;
    default: break;
    }
}

void stmt_visit_host_children(Stmt *stmt, StmtVisitor *visit, void *state) {
    if (stmt->kind != STMT_IF) {
        stmt_visit_children(stmt, visit, state);
        return;
    }
    VEC_EACH (arm, stmt->arms) {
        visit_body(arm->body, visit, state);
        visit_body(arm->host_body, visit, state);
    }
}

static void visit_units(UnitList units, bool only_host, UnitVisitor *visit, void *state) {
    VEC_EACH (item, units) {
        const Unit *unit = *item;
        if (only_host && (!unit->scope || (unit->procedure && !unit->procedure->on_host)))
            continue;
        visit(unit, state);
        visit_units(unit->contained, only_host, visit, state);
    }
}

void units_visit(UnitList units, UnitVisitor *visit, void *state) {
    visit_units(units, false, visit, state);
}

void units_visit_host(UnitList units, UnitVisitor *visit, void *state) {
    visit_units(units, true, visit, state);
}
