#include "base/type.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

#define INTEGER_POISON 0xA5A5A5A5u
#define HALF_POISON 0x7FA57FA5u
#define FLOAT_POISON 0x7FFDA5A5u /* A quiet NaN as a float and, twice over, as a double. */

static const struct {
    const char *name, *opencl, *numpy;
    size_t size_bytes;
    bool is_signed;
    uint32_t poison;
} types[TB_TYPE_COUNT] = {
    [TB_I8] = {"i8", "char", "int8", 1, true, INTEGER_POISON},
    [TB_U8] = {"u8", "uchar", "uint8", 1, false, INTEGER_POISON},
    [TB_I16] = {"i16", "short", "int16", 2, true, INTEGER_POISON},
    [TB_U16] = {"u16", "ushort", "uint16", 2, false, INTEGER_POISON},
    [TB_I32] = {"i32", "int", "int32", 4, true, INTEGER_POISON},
    [TB_U32] = {"u32", "uint", "uint32", 4, false, INTEGER_POISON},
    [TB_I64] = {"i64", "long", "int64", 8, true, INTEGER_POISON},
    [TB_U64] = {"u64", "ulong", "uint64", 8, false, INTEGER_POISON},
    [TB_F16] = {"f16", "half", "float16", 2, true, HALF_POISON},
    [TB_F32] = {"f32", "float", "float32", 4, true, FLOAT_POISON},
    [TB_F64] = {"f64", "double", "float64", 8, true, FLOAT_POISON},
};

size_t tb_type_size_bytes(enum tb_type type)
{
    return (unsigned)type < TB_TYPE_COUNT ? types[type].size_bytes : 0;
}

const char *tb_type_name(enum tb_type type)
{
    return (unsigned)type < TB_TYPE_COUNT ? types[type].name : NULL;
}

bool tb_type_parse(const char *text, enum tb_type *type)
{
    for (int i = 0; i < TB_TYPE_COUNT; i++) {
        if (tb_equal_ignoring_case(text, types[i].name) || tb_equal_ignoring_case(text, types[i].opencl) ||
            tb_equal_ignoring_case(text, types[i].numpy)) {
            *type = (enum tb_type)i;
            return true;
        }
    }
    return false;
}

const char *tb_type_opencl_name(enum tb_type type)
{
    return types[type].opencl;
}

bool tb_type_is_float(enum tb_type type)
{
    return type >= TB_F16;
}

bool tb_type_is_signed(enum tb_type type)
{
    return types[type].is_signed;
}

const uint32_t *tb_type_poison(enum tb_type type)
{
    return &types[type].poison;
}

void tb_type_fill_poison(enum tb_type type, void *elements, size_t count)
{
    const uint32_t pattern[2] = {types[type].poison, types[type].poison};
    size_t size_bytes = count * types[type].size_bytes;
    size_t done_bytes = 0;
    for (; done_bytes + sizeof pattern <= size_bytes; done_bytes += sizeof pattern)
        memcpy((char *)elements + done_bytes, pattern, sizeof pattern);
    if (done_bytes < size_bytes)
        memcpy((char *)elements + done_bytes, pattern, size_bytes - done_bytes);
}

bool tb_type_is_poison(enum tb_type type, const void *element)
{
    const uint32_t pattern[2] = {types[type].poison, types[type].poison};
    return memcmp(element, pattern, types[type].size_bytes) == 0;
}

uint16_t tb_half_from_double(double value)
{
    unsigned sign = signbit(value) ? 0x8000 : 0;
    double size = fabs(value);
    if (isnan(value))
        return (uint16_t)(sign | 0x7E00);
    if (size >= 65520.0)
        return (uint16_t)(sign | 0x7C00);
    /* Count in units of the last place. A count that rounds up to 2048 carries into the exponent by itself. */
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    unsigned units = (unsigned)nearbyint(ldexp(size, 10 - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + 14) << 10) + units));
}

double tb_half_to_double(uint16_t bits)
{
    int exponent = (bits >> 10) & 0x1F;
    int fraction = bits & 0x3FF;
    double size;
    if (exponent == 0x1F)
        size = fraction ? (double)NAN : (double)INFINITY;
    else if (exponent == 0)
        size = ldexp(fraction, -24);
    else
        size = ldexp(fraction + 1024, exponent - 25);
    return bits & 0x8000 ? -size : size;
}
