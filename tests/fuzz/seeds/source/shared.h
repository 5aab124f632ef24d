#pragma once
#include "shared.h"
typedef struct {
    float a;
    int b[2];
} pair;
size_t index(void)
{
    return get_global_id(0);
}
