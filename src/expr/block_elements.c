/* Moving blocks to and from arrays' elements. */
#include "expr/block.h"

#include "base/type.h"
#include "expr/expr.h"

#define AS_IS(element) (element)

/* Defines the two ways to read one type: a run of elements, and the ones whose indices are in the cells. */
#define DEFINE_LOADS(name, c_type, member, convert) \
    static void load_run_##name(union tb_cell *restrict cells, const void *restrict elements, size_t count) \
    { \
        TB_EACH_LANE(count, cells[lane].member = convert(((const c_type *)elements)[lane])); \
    } \
    static void load_each_##name(union tb_cell *restrict cells, const void *restrict elements, size_t count) \
    { \
        TB_EACH_LANE(count, cells[lane].member = convert(((const c_type *)elements)[cells[lane].integer])); \
    }

#define DEFINE_STORE(name, c_type, member, convert) \
    static void store_##name(const union tb_cell *restrict cells, void *restrict elements, size_t count) \
    { \
        TB_EACH_LANE(count, ((c_type *)elements)[lane] = (c_type)convert(cells[lane].member)); \
    }

DEFINE_LOADS(i8, int8_t, integer, (int64_t))
DEFINE_LOADS(u8, uint8_t, integer, AS_IS)
DEFINE_LOADS(i16, int16_t, integer, AS_IS)
DEFINE_LOADS(u16, uint16_t, integer, AS_IS)
DEFINE_LOADS(i32, int32_t, integer, AS_IS)
DEFINE_LOADS(u32, uint32_t, integer, AS_IS)
DEFINE_LOADS(i64, int64_t, integer, AS_IS)
DEFINE_LOADS(f16, uint16_t, real, tb_half_to_double)
DEFINE_LOADS(f32, float, real, AS_IS)
DEFINE_LOADS(f64, double, real, AS_IS)

DEFINE_STORE(8_bits, uint8_t, integer, AS_IS)
DEFINE_STORE(16_bits, uint16_t, integer, AS_IS)
DEFINE_STORE(32_bits, uint32_t, integer, AS_IS)
DEFINE_STORE(64_bits, uint64_t, integer, AS_IS)
DEFINE_STORE(f16, uint16_t, real, tb_half_from_double)
DEFINE_STORE(f32, float, real, AS_IS)
DEFINE_STORE(f64, double, real, AS_IS)
DEFINE_STORE(integers_as_f32, float, integer, AS_IS)

static const struct {
    void (*load_run)(union tb_cell *restrict cells, const void *restrict elements, size_t count);
    void (*load_each)(union tb_cell *restrict cells, const void *restrict elements, size_t count);
    /* From integers for an integer type, and from reals for a float. */
    void (*store)(const union tb_cell *restrict cells, void *restrict elements, size_t count);
} loops[TB_TYPE_COUNT] = {
    [TB_I8] = {load_run_i8, load_each_i8, store_8_bits},     [TB_U8] = {load_run_u8, load_each_u8, store_8_bits},
    [TB_I16] = {load_run_i16, load_each_i16, store_16_bits}, [TB_U16] = {load_run_u16, load_each_u16, store_16_bits},
    [TB_I32] = {load_run_i32, load_each_i32, store_32_bits}, [TB_U32] = {load_run_u32, load_each_u32, store_32_bits},
    [TB_I64] = {load_run_i64, load_each_i64, store_64_bits}, [TB_U64] = {load_run_i64, load_each_i64, store_64_bits},
    [TB_F16] = {load_run_f16, load_each_f16, store_f16},     [TB_F32] = {load_run_f32, load_each_f32, store_f32},
    [TB_F64] = {load_run_f64, load_each_f64, store_f64},
};

void tb_block_load(struct tb_block *block, enum tb_type type, const void *elements)
{
    if (tb_block_is_line(block) && (block->step == 0 || block->step == 1)) {
        const char *first = (const char *)elements + (size_t)block->value.integer * tb_type_size_bytes(type);
        if (block->step == 0) {
            block->value = tb_element_load(type, first);
            return;
        }
        loops[type].load_run(block->cells, first, block->count);
    } else {
        tb_block_spread(block);
        loops[type].load_each(block->cells, elements, block->count);
    }
    block->shape = tb_type_is_float(type) ? TB_SHAPE_REALS : TB_SHAPE_INTEGERS;
}

/* Gives the block the shape that the type's loop takes, if that changes no element. */
static bool prepare_to_store(struct tb_block *block, enum tb_type type)
{
    if (!tb_block_has_numbers(block))
        return false;
    tb_block_spread(block);
    if (!tb_type_is_float(type) && block->shape == TB_SHAPE_INTEGERS)
        return true;
    if (block->shape == TB_SHAPE_NUMBERS && !tb_block_is_exact_as_reals(block))
        return false;
    tb_block_make_real(block);
    return tb_type_is_float(type) || tb_block_truncate(block);
}

enum tb_status tb_block_store(struct tb_block *block, enum tb_type type, void *elements, struct tb_error *error)
{
    if (type == TB_F32 && block->shape != TB_SHAPE_UNIFORM && tb_block_has_integers(block)) {
        tb_block_spread(block);
        store_integers_as_f32(block->cells, elements, block->count);
        return TB_OK;
    }
    if (block->shape == TB_SHAPE_UNIFORM && tb_number_cast(type, &block->value, error) != TB_OK)
        return TB_INVALID;
    if (prepare_to_store(block, type)) {
        loops[type].store(block->cells, elements, block->count);
        return TB_OK;
    }
    const size_t size_bytes = tb_type_size_bytes(type);
    enum tb_status status = TB_OK;
    for (size_t lane = 0; lane < block->count && status == TB_OK; lane++)
        status = tb_element_store(type, tb_block_get(block, lane), (char *)elements + lane * size_bytes, error);
    return status;
}

static bool survives_cast(struct tb_value integer, enum tb_type type)
{
    struct tb_value cast = integer;
    return !tb_type_is_float(type) && tb_number_cast(type, &cast, NULL) == TB_OK && cast.integer == integer.integer;
}

enum tb_status tb_block_cast(struct tb_block *block, enum tb_type type, struct tb_block *scratch,
                             struct tb_error *error)
{
    if (block->shape == TB_SHAPE_UNIFORM)
        return tb_number_cast(type, &block->value, error);
    if (block->shape == TB_SHAPE_RAMP && survives_cast(block->value, type) &&
        survives_cast(tb_block_get(block, block->count - 1), type))
        return TB_OK;
    enum tb_status status = tb_block_store(block, type, scratch->cells, error);
    if (status == TB_OK) {
        tb_block_set_ramp(block, block->count, 0, 1);
        tb_block_load(block, type, scratch->cells);
    }
    return status;
}
