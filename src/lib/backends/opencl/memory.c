/* OpenCL buffers, images and pinned host memory. */
#include "lib/backends/opencl/opencl.h"

#include "base/type.h"

#include <stdlib.h>

/* NVIDIA pins only what it allocates: a mapped CL_MEM_ALLOC_HOST_PTR buffer is the host side of copies to others. */
struct pinned {
    cl_command_queue queue;
    cl_mem buffer;
    void *memory;
};

static enum tb_status buffer_create(struct tb_queue *queue, size_t size_bytes, bool growable, struct tb_buffer **buffer,
                                    struct tb_error *error)
{
    (void)growable;
    cl_int code;
    cl_mem memory =
        tb_cl.CreateBuffer(tb_opencl_queue_context(queue)->context, CL_MEM_READ_WRITE, size_bytes, NULL, &code);
    if (code != CL_SUCCESS)
        return tb_opencl_check(code, "clCreateBuffer", error);

    /* Drivers allocate at first use, which would put the cost, and any failure, on some later command. */
    const struct tb_span first_word = {(struct tb_buffer *)memory, 0, sizeof(uint32_t)};
    enum tb_status status = tb_opencl_queue_ops.fill(queue, &first_word, 0, error);
    if (status == TB_OK)
        status = tb_opencl_queue_ops.wait(queue, error);
    if (status == TB_OK)
        *buffer = first_word.buffer;
    else
        tb_cl.ReleaseMemObject(memory);
    return status;
}

static void buffer_destroy(struct tb_buffer *buffer)
{
    tb_cl.ReleaseMemObject((cl_mem)buffer);
}

static enum tb_status buffer_view(const struct tb_span *part, struct tb_buffer **view, struct tb_error *error)
{
    const cl_buffer_region region = {part->offset_bytes, part->size_bytes};
    cl_int code = CL_MISALIGNED_SUB_BUFFER_OFFSET;
    if (tb_cl.CreateSubBuffer)
        *view = (struct tb_buffer *)tb_cl.CreateSubBuffer((cl_mem)part->buffer, CL_MEM_READ_WRITE,
                                                          CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
    if (code == CL_MISALIGNED_SUB_BUFFER_OFFSET)
        return tb_error_set(error, TB_UNSUPPORTED, "this OpenCL driver cannot make the sub-buffer");
    return tb_opencl_check(code, "clCreateSubBuffer", error);
}

static bool has_images(struct tb_context *context)
{
    cl_bool has = CL_FALSE;
    tb_cl.GetDeviceInfo(((struct tb_opencl_context *)context)->device, CL_DEVICE_IMAGE_SUPPORT, sizeof has, &has, NULL);
    return has && tb_cl.CreateImage;
}

/* NVIDIA's driver does not refuse an image that is over its own limits. */
static bool image_fits(struct tb_context *context, const struct tb_image_format *format)
{
    static const cl_device_info limits[2][3] = {
        {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT},
        {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH}};
    const bool is_3d = format->size[2] > 0;
    for (int d = 0; d < 2 + is_3d; d++) {
        size_t most = SIZE_MAX;
        tb_cl.GetDeviceInfo(((struct tb_opencl_context *)context)->device, limits[is_3d][d], sizeof most, &most, NULL);
        if ((size_t)format->size[d] > most)
            return false;
    }
    return true;
}

static enum tb_status image_create(struct tb_context *context, enum tb_type type, const struct tb_image_format *format,
                                   struct tb_image **image, struct tb_error *error)
{
    static const cl_channel_order orders[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};
    /* Plain, and normalized. */
    static const cl_channel_type types[TB_TYPE_COUNT][2] = {
        [TB_I8] = {CL_SIGNED_INT8, CL_SNORM_INT8},
        [TB_U8] = {CL_UNSIGNED_INT8, CL_UNORM_INT8},
        [TB_I16] = {CL_SIGNED_INT16, CL_SNORM_INT16},
        [TB_U16] = {CL_UNSIGNED_INT16, CL_UNORM_INT16},
        [TB_I32] = {CL_SIGNED_INT32},
        [TB_U32] = {CL_UNSIGNED_INT32},
        [TB_F16] = {CL_HALF_FLOAT},
        [TB_F32] = {CL_FLOAT},
    };
    const cl_image_format pixel = {orders[format->channels], types[type][format->normalized]};
    const cl_image_desc shape = {.image_type = format->size[2] ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
                                 .image_width = (size_t)format->size[0],
                                 .image_height = (size_t)format->size[1],
                                 .image_depth = (size_t)format->size[2]};
    cl_int code = CL_INVALID_IMAGE_SIZE;
    if (image_fits(context, format))
        *image = (struct tb_image *)tb_cl.CreateImage(((struct tb_opencl_context *)context)->context, CL_MEM_READ_WRITE,
                                                      &pixel, &shape, NULL, &code);
    /* PoCL 3.1 gives the last for either cause. */
    if (code == CL_INVALID_IMAGE_SIZE || code == CL_IMAGE_FORMAT_NOT_SUPPORTED || code == CL_INVALID_OPERATION)
        return tb_error_set(error, TB_UNSUPPORTED,
                            "the device has no images of %d %s a pixel, or this one is too large", format->channels,
                            tb_type_name(type));
    return tb_opencl_check(code, "clCreateImage", error);
}

static void image_destroy(struct tb_image *image)
{
    tb_cl.ReleaseMemObject((cl_mem)image);
}

static enum tb_status sampler_create(struct tb_context *context, unsigned code, struct tb_sampler **sampler,
                                     struct tb_error *error)
{
    /* enum tb_addressing has OpenCL's order. */
    cl_int result;
    *sampler = (struct tb_sampler *)tb_cl.CreateSampler(
        ((struct tb_opencl_context *)context)->context, code & TB_SAMPLER_NORMALIZED,
        CL_ADDRESS_NONE + tb_sampler_addressing(code), code & TB_SAMPLER_LINEAR ? CL_FILTER_LINEAR : CL_FILTER_NEAREST,
        &result);
    return tb_opencl_check(result, "clCreateSampler", error);
}

static void sampler_destroy(struct tb_sampler *sampler)
{
    tb_cl.ReleaseSampler((cl_sampler)sampler);
}

static void pinned_destroy(struct tb_pinned *pinned)
{
    struct pinned *self = (struct pinned *)pinned;
    if (self->memory) {
        tb_cl.EnqueueUnmapMemObject(self->queue, self->buffer, self->memory, 0, NULL, NULL);
        tb_cl.Finish(self->queue);
    }
    if (self->buffer)
        tb_cl.ReleaseMemObject(self->buffer);
    free(self);
}

static enum tb_status pinned_create(struct tb_context *context, size_t size_bytes, struct tb_pinned **pinned,
                                    void **memory, struct tb_error *error)
{
    const struct tb_opencl_context *owner = (struct tb_opencl_context *)context;
    struct pinned *self = calloc(1, sizeof *self);
    if (!self)
        return tb_error_no_memory(error);
    self->queue = owner->mapping_queue;
    cl_int code;
    self->buffer =
        tb_cl.CreateBuffer(owner->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size_bytes, NULL, &code);
    if (code == CL_SUCCESS)
        *memory = self->memory = tb_cl.EnqueueMapBuffer(self->queue, self->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                                        0, size_bytes, 0, NULL, NULL, &code);
    const enum tb_status status = tb_opencl_check(code, self->buffer ? "clEnqueueMapBuffer" : "clCreateBuffer", error);
    if (status == TB_OK)
        *pinned = (struct tb_pinned *)self;
    else
        pinned_destroy((struct tb_pinned *)self);
    return status;
}

const struct tb_memory_ops tb_opencl_memory_ops = {
    .buffer_create = buffer_create,
    .buffer_destroy = buffer_destroy,
    .buffer_view = buffer_view,
    .has_images = has_images,
    .image_create = image_create,
    .image_destroy = image_destroy,
    .sampler_create = sampler_create,
    .sampler_destroy = sampler_destroy,
    .pinned_create = pinned_create,
    .pinned_destroy = pinned_destroy,
};
