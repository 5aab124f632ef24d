enum mode { A, B = 3 };
union bits { uint u; float f; };
constant float table[2][2] = {{1, 2}, [1] = {.5f, 0x1p3}};
static inline int4 turn(const private int4 *v) { return v->wzyx > 0 ? convert_int4_sat(*v) : (int4)(v->s01, 1, 2); }
__kernel void k(__global const half *restrict h, __global uint *out, uchar mode)
{
    __local int tile[N + 1];
    union bits b = {.f = vload_half(0, h)};
    int4 v = 1;
    switch (mode) { case A: goto end; default: v = turn(&v) << 33; }
    do { tile[get_local_id(0)] = sizeof(v) + vec_step(v); } while (!atomic_inc(out) && as_int(b.f));
    barrier(CLK_LOCAL_MEM_FENCE);
end:
    out[get_group_id(0)] = (uint)table[1][0] + v.lo.x;
}
