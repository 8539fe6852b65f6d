#include "kernels/expr/operands.h"

#include <stdio.h>

#include "proto/util/base.h"

struct stack_entry number_entry(struct value value, struct validity validity) {
    return (struct stack_entry){.kind = NUMBER, .value = value, .condition.validity = validity};
}

struct validity validity_in(const struct stack_entry *entry) {
    const struct member_group group = entry->group;
    return group.members ? member_validity(group.side, group.members) : entry->condition.validity;
}

struct validity validity_in_both(struct checker *checker, const struct stack_entry *a,
                                 const struct stack_entry *b) {
    return validity_of_both(checker->code, validity_in(a), validity_in(b));
}

struct stack_entry truth_entry(struct condition condition) {
    return (struct stack_entry){
        .kind = NUMBER, .value = truth_value(condition.truth), .condition = condition};
}

uniqd_type member_type(const struct stack_entry *entry) {
    return entry->group.members && entry->group.count == 1 ? entry->group.members->type
                                                           : UNIQD_NO_TYPE;
}

bool is_complex(const struct stack_entry *entry) { return type_is_complex(member_type(entry)); }

bool is_text(const struct stack_entry *entry) {
    return entry->is_string || member_type(entry) == UNIQD_TEXT;
}

struct value value_in(struct checker *checker, const struct stack_entry *entry) {
    check_numeric(&checker->text, entry->syntax);
    if (!entry->group.members) return entry->value;
    const struct member_group group = entry->group;
    if (group.count > 1)
        FAIL(checker, "this needs one number, but is given %u; pick one, as in %s", group.count,
             entry->kind == ELEMENT ? "x.name or x[0]" : "x.name[0]");
    if (type_is_complex(group.members->type)) {
        FAIL(checker, "a complex number takes only ==, !=, in, abs, bool, isnan, isinf and "
                      "isfinite; for the rest use its parts, as in x.real and x.imag");
        return member_value(checker->code, group.side, real_part(*group.members));
    }
    const ptrdiff_t index = group.members - checker->inputs[group.side].whole.members;
    if (index >= KEPT_MEMBERS) return member_value(checker->code, group.side, *group.members);
    struct value *kept = &checker->kept[group.side][index];
    if (!kept->type) *kept = member_value(checker->code, group.side, *group.members);
    return *kept;
}

struct value number_in(struct checker *checker, const struct stack_entry *entry) {
    if (is_text(entry))
        FAIL(checker, "text is no number; it takes only ==, !=, in, bool and isnull");
    return value_in(checker, entry);
}

struct complex_value parts_in(struct checker *checker, const struct stack_entry *entry) {
    const struct member_group group = entry->group;
    return group.members && is_complex(entry)
               ? member_parts(checker->code, group.side, *group.members)
               : as_complex(number_in(checker, entry));
}

bool holds_truth(const struct stack_entry *entry) {
    const struct member_group group = entry->group;
    if (group.members) return group.count == 1 && group.members->type == UNIQD_BOOL;
    return is_truth(entry->value) && !entry->syntax.selecting;
}

struct stack_entry literal(const struct term *term) {
    struct value value = literal_value(term->token.number);
    value.narrow = term->detail;
    return number_entry(value, (struct validity){0});
}

struct stack_entry string_or_date(struct checker *checker) {
    const struct token *token = &checker->term->token;
    char string[UNIQD_MAX_TEXT] = "";
    if (token->kind == TOKEN_STRING) token_unquote(token, string);
    else
        FAIL(checker, "this looks like a date, which only uniqctl reads; give its count of the "
                      "array's unit since 1970, or to subtract, put spaces around the -");
    const uniqd_scalar code = {UNIQD_SIGNED, .as.i = code_literal(checker->code, string)};
    return (struct stack_entry){NUMBER, .value = literal_value(code), .is_string = true};
}

/* Elements and their parts */

bool has_two(const struct checker *checker) { return checker->inputs[SIDE_B].array; }

struct stack_entry element_named(struct checker *checker, const struct token *name) {
    const enum side side = has_two(checker) && token_is(name, "b") ? SIDE_B : SIDE_A;
    if (side == SIDE_A && !token_is(name, has_two(checker) ? "a" : "x"))
        FAIL(checker, "unknown name; this operation %s",
             has_two(checker) ? "compares two elements, called a and b, with fields such as a.name"
                              : "tests one element, called x, with fields such as x.name");
    return (struct stack_entry){.kind = ELEMENT, .group = checker->inputs[side].whole};
}

static void refuse_field(struct checker *checker, const uniqd_record *record) {
    char names[128] = "";
    size_t used = 0;
    for (uint32_t i = 0; i < record->field_count && used < sizeof names; i++) {
        const char *name = record->fields[i].name;
        if (name && *name)
            used += (size_t)snprintf(names + used, sizeof names - used, ", %s", name);
    }
    if (!used) FAIL(checker, "this record's fields have no names; use an index, as in x[0]");
    else
        FAIL(checker, "no such field; there are %s%s", names + 2, used < sizeof names ? "" : "...");
}

/* As in NumPy, a real number has both parts too, so one expression serves arrays of either kind. */
static void select_part(struct checker *checker, struct stack_entry *entry) {
    const struct token *name = &checker->term->token;
    const struct validity validity = validity_in(entry);
    if (token_names(name, "real")) *entry = number_entry(parts_in(checker, entry).real, validity);
    else if (token_names(name, "imag"))
        *entry = number_entry(parts_in(checker, entry).imaginary, validity);
    else FAIL(checker, "only a record has fields; a number has the parts real and imag");
}

void select_field(struct checker *checker, struct stack_entry *entry) {
    const uniqd_array *array = checker->inputs[entry->group.side].array;
    if (entry->kind != ELEMENT || array_value_type(array) != UNIQD_RECORD) {
        select_part(checker, entry);
        return;
    }
    const uniqd_record *record = array->record;
    for (uint32_t i = 0; i < record->field_count; i++) {
        const uniqd_field *field = &record->fields[i];
        if (type_is_auxiliary(field->type)) continue;
        entry->group.count = MAX(field->count, 1);
        entry->kind = field->count ? ARRAY : MEMBER;
        if (field->name && *field->name && token_names(&checker->term->token, field->name)) return;
        entry->group.members += entry->group.count;
    }
    refuse_field(checker, record);
}

void select_index(struct checker *checker, struct stack_entry *entry, uint64_t index) {
    if (entry->kind != ARRAY &&
        (entry->kind != ELEMENT || !checker->inputs[entry->group.side].array->record)) {
        FAIL(checker, "only a record, or a field that is an array, takes an index");
    } else if (index >= entry->group.count) {
        FAIL(checker, "this index is out of range; the last is %u", entry->group.count - 1);
    } else {
        entry->kind = MEMBER;
        entry->group.members += index;
        entry->group.count = 1;
    }
}

struct stack_entry parameter(struct checker *checker, uint64_t index) {
    const uniqd_predicate *predicate = checker->predicate;
    if (index < predicate->parameter_count)
        return number_entry(literal_value(predicate->parameters[index]), (struct validity){0});
    FAIL(checker, "this parameter has no value; the job has %u", predicate->parameter_count);
    return (struct stack_entry){0};
}
