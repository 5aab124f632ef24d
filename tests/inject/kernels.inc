#pragma once
#define JOIN(first, ...) first##__VA_ARGS__
#define STEP 1
