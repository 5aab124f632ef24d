/* Signatures from PTX: `.entry name(.param .u64 a, .param .f32 b) .reqntid 64, 1, 1 {`. */
#include "source/reader.h"

#include "source/constant.h"

static bool is_directive(const struct tb_token *token, const char *name)
{
    return tb_token_is(token, ".") && tb_token_is(token + 1, name);
}

/* Reads up to the "," or ")" and gives it. */
static const struct tb_token *read_param(const struct tb_token *token, struct tb_param *param)
{
    static const struct {
        const char *names;
        enum tb_type type;
    } types[] = {{"u8 s8", TB_I8}, {"u16 s16", TB_I16}, {"u32 s32", TB_I32}, {"f32", TB_F32}, {"f64", TB_F64}};
    /* A .u64 may be a pointer or a number, and a .b32 an integer or a float: those stay unknown. */
    *param = (struct tb_param){.width = 1};
    for (; token->kind != TB_TOKEN_END && !tb_token_in(token, ", )"); token++) {
        for (size_t i = 0; i < TB_COUNT(types); i++) {
            if (tb_token_in(token, types[i].names) && tb_token_is(token - 1, ".")) {
                *param = (struct tb_param){NULL, TB_PARAM_VALUE, token->text, true, types[i].type, .width = 1};
                param->sign_lost = token->text[0] != 'f';
            }
        }
        if (is_directive(token, "ptr"))
            *param = (struct tb_param){.kind = TB_PARAM_POINTER, .width = 1};
        else if (tb_token_is(token, "[") || is_directive(token, "shared"))
            *param = (struct tb_param){.width = 1};
    }
    return token;
}

/* After ".reqntid". */
static void read_required_group(const struct tb_token *token, int64_t *group)
{
    group[0] = group[1] = group[2] = 1;
    for (int i = 0; i < 3 && token->kind == TB_TOKEN_NUMBER; i++, token += 2) {
        tb_constant_evaluate((struct tb_token_span){token, 1}, NULL, NULL, &group[i]);
        if (!tb_token_is(token + 1, ","))
            break;
    }
}

/* False for what is only a declaration. */
static bool read_entry(struct tb_job *job, const struct tb_token *token, struct tb_signature *signature)
{
    *signature = (struct tb_signature){.kernel = token++->text, .uses_groups = true};
    if (tb_token_is(token, "(") && !tb_token_is(token + 1, ")")) {
        const struct tb_token *close = token + tb_token_closing(token, 0);
        struct tb_param *params = tb_job_alloc(job, (size_t)(close - token), sizeof *params);
        signature->params = params;
        while (params && token + 1 < close)
            token = read_param(token + 1, &params[signature->param_count++]);
    }
    for (; token->kind != TB_TOKEN_END && !tb_token_in(token, "{ ;"); token++) {
        if (is_directive(token, "reqntid"))
            read_required_group(token + 2, signature->required_group);
    }
    return tb_token_is(token, "{");
}

struct tb_signatures tb_signatures_of_ptx(struct tb_job *job, const char *text, size_t size_bytes)
{
    struct tb_token_span tokens = tb_tokenize(job, "PTX", text, size_bytes);
    size_t room = 0;
    for (size_t at = 0; at < tokens.count; at++)
        room += is_directive(&tokens.items[at], "entry");
    struct tb_signatures signatures = {tb_job_alloc(job, room, sizeof *signatures.items), 0};
    for (size_t at = 0; signatures.items && at < tokens.count; at++) {
        if (is_directive(&tokens.items[at], "entry") && tokens.items[at + 2].kind == TB_TOKEN_NAME)
            signatures.count += read_entry(job, &tokens.items[at + 2], &signatures.items[signatures.count]);
    }
    return signatures;
}
