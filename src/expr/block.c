#include "expr/block.h"

#include <string.h>

void tb_block_settle(struct tb_block *block)
{
    enum { INTEGERS = 1 << TB_VALUE_INTEGER, REALS = 1 << TB_VALUE_REAL };
    unsigned kinds = 0;
    TB_EACH_LANE(block->count, kinds |= 1U << block->kinds[lane]);
    if (kinds == INTEGERS)
        block->shape = TB_SHAPE_INTEGERS;
    else if (kinds == REALS)
        block->shape = TB_SHAPE_REALS;
    else
        block->shape = kinds == (INTEGERS | REALS) ? TB_SHAPE_NUMBERS : TB_SHAPE_VALUES;
}

void tb_block_spread(struct tb_block *block)
{
    if (block->shape > TB_SHAPE_RAMP)
        return;
    union tb_cell *cells = block->cells;
    const int64_t first = block->value.integer;
    const uint64_t step = (uint64_t)block->step;
    uint64_t next = (uint64_t)first;
    if (step == 0)
        TB_EACH_LANE(block->count, cells[lane].integer = first);
    else
        TB_EACH_LANE(block->count, (cells[lane].integer = (int64_t)next, next += step));
    if (tb_is_number(block->value)) {
        block->shape = block->value.kind == TB_VALUE_INTEGER ? TB_SHAPE_INTEGERS : TB_SHAPE_REALS;
    } else {
        memset(block->kinds, (int)block->value.kind, block->count);
        block->shape = TB_SHAPE_VALUES;
    }
}

void tb_block_spread_kinds(struct tb_block *block)
{
    tb_block_spread(block);
    if (block->shape < TB_SHAPE_NUMBERS)
        memset(block->kinds, block->shape == TB_SHAPE_INTEGERS ? TB_VALUE_INTEGER : TB_VALUE_REAL, block->count);
}

/* Without a branch, since the kinds may follow no pattern. */
static int64_t bits_as_real(uint8_t kind, union tb_cell cell)
{
    const union tb_cell converted = {.real = (double)cell.integer};
    const int64_t is_integer = -(int64_t)(kind == TB_VALUE_INTEGER);
    return (converted.integer & is_integer) | (cell.integer & ~is_integer);
}

void tb_block_make_real(struct tb_block *block)
{
    if (block->shape == TB_SHAPE_UNIFORM)
        block->value = tb_value_real(tb_number_real(block->value));
    tb_block_spread(block);
    union tb_cell *cells = block->cells;
    if (block->shape == TB_SHAPE_INTEGERS)
        TB_EACH_LANE(block->count, cells[lane].real = (double)cells[lane].integer);
    else if (block->shape == TB_SHAPE_NUMBERS)
        TB_EACH_LANE(block->count, cells[lane].integer = bits_as_real(block->kinds[lane], cells[lane]));
    block->shape = TB_SHAPE_REALS;
}

bool tb_block_truncate(struct tb_block *block)
{
    union tb_cell *cells = block->cells;
    bool fit = true;
    TB_EACH_LANE(block->count, fit &= fabs(cells[lane].real) < 0x1p63);
    if (fit) {
        TB_EACH_LANE(block->count, cells[lane].integer = (int64_t)cells[lane].real);
        block->shape = TB_SHAPE_INTEGERS;
    }
    return fit;
}

static bool is_wider_than_real(int64_t integer)
{
    const uint64_t limit = UINT64_C(1) << 53;
    return (uint64_t)integer + limit > 2 * limit;
}

bool tb_block_is_exact_as_reals(const struct tb_block *block)
{
    bool wide = false;
    if (tb_block_is_line(block))
        wide = is_wider_than_real(block->value.integer) ||
               is_wider_than_real(tb_block_get(block, block->count - 1).integer);
    else if (block->shape == TB_SHAPE_INTEGERS)
        TB_EACH_LANE(block->count, wide |= is_wider_than_real(block->cells[lane].integer));
    else if (block->shape == TB_SHAPE_NUMBERS)
        TB_EACH_LANE(block->count,
                     wide |= (block->kinds[lane] == TB_VALUE_INTEGER) & is_wider_than_real(block->cells[lane].integer));
    return !wide && tb_block_has_numbers(block);
}

enum tb_status tb_block_make_truth(struct tb_block *block, struct tb_error *error)
{
    union tb_cell *cells = block->cells;
    if (block->shape == TB_SHAPE_UNIFORM) {
        bool truth = false;
        enum tb_status status = tb_number_truth(block->value, &truth, error);
        block->value = tb_value_integer(truth);
        return status;
    }
    for (size_t lane = 0; block->shape == TB_SHAPE_VALUES && lane < block->count; lane++)
        if (tb_number_require(tb_block_get(block, lane), error) != TB_OK)
            return TB_INVALID;
    if (tb_block_has_integers(block)) {
        tb_block_spread(block);
        TB_EACH_LANE(block->count, cells[lane].integer = cells[lane].integer != 0);
    } else {
        tb_block_make_real(block);
        TB_EACH_LANE(block->count, cells[lane].integer = cells[lane].real != 0);
    }
    block->shape = TB_SHAPE_INTEGERS;
    return TB_OK;
}

/* Each lane is written at both ends of the gap, and kept at one, which takes no branch. */
size_t tb_block_partition(struct tb_block *block)
{
    const size_t count = block->count;
    size_t true_count = 0;
    for (size_t lane = 0; lane < count; lane++) {
        block->picks[true_count] = (uint16_t)lane;
        block->picks[count - 1 - (lane - true_count)] = (uint16_t)lane;
        true_count += (size_t)block->cells[lane].integer;
    }
    return true_count;
}

static void scatter(struct tb_block *block, const uint16_t *picks, struct tb_block *part, bool with_kinds)
{
    TB_EACH_LANE(part->count, block->cells[picks[lane]] = part->cells[lane]);
    if (with_kinds) {
        tb_block_spread_kinds(part);
        TB_EACH_LANE(part->count, block->kinds[picks[lane]] = part->kinds[lane]);
    }
}

void tb_block_merge(struct tb_block *block, struct tb_block *first, struct tb_block *rest)
{
    tb_block_spread(first);
    tb_block_spread(rest);
    block->shape = first->shape > rest->shape ? first->shape : rest->shape;
    if (first->shape != rest->shape && block->shape == TB_SHAPE_REALS)
        block->shape = TB_SHAPE_NUMBERS;
    scatter(block, block->picks, first, block->shape >= TB_SHAPE_NUMBERS);
    scatter(block, block->picks + first->count, rest, block->shape >= TB_SHAPE_NUMBERS);
}

enum tb_status tb_block_total(const struct tb_block *block, size_t first, size_t count, bool wraps,
                              struct tb_total *total, struct tb_error *error)
{
    const size_t end = first + count;
    struct tb_total sum = *total; /* A copy can live in registers. */
    size_t lane = first;
    if (block->shape == TB_SHAPE_REALS)
        for (; lane < end; lane++)
            tb_total_add_real(&sum, block->cells[lane].real);
    for (; lane < end; lane++) {
        int kind = block->shape == TB_SHAPE_INTEGERS ? TB_VALUE_INTEGER : block->kinds[lane];
        int64_t next;
        if (kind == TB_VALUE_REAL)
            tb_total_add_real(&sum, block->cells[lane].real);
        else if (kind == TB_VALUE_INTEGER &&
                 (!__builtin_add_overflow(sum.integer, block->cells[lane].integer, &next) || wraps))
            sum.integer = next;
        else
            break;
    }
    *total = sum;
    return lane == end ? TB_OK : tb_total_add(total, tb_block_get(block, lane), wraps, error);
}
