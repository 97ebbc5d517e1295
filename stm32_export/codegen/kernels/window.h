/* The geometry of a sliding window. Tensors are rows of pixels of channels. */

struct axis {
    int input, output, taps, stride, dilation, pad;
};

struct window {
    struct axis y, x;
    int in_channels, out_channels;
};

/* The input position of an output's first tap, which is negative in the padding. */
KERNEL int first_tap(const struct axis *axis, int output)
{
    return output * axis->stride - axis->pad;
}

KERNEL int is_padded(const struct axis *axis)
{
    const int last = first_tap(axis, axis->output - 1) + (axis->taps - 1) * axis->dilation;
    return axis->pad > 0 || last >= axis->input;
}

/* Whether `taps` taps from `position` all lie in the input. */
KERNEL int is_inside(const struct axis *axis, int position, int taps)
{
    const int starts = axis->input - (taps - 1) * axis->dilation;
    return !is_padded(axis) || (starts > 0 && (unsigned)position < (unsigned)starts);
}

/* How many of a window's taps from `start` lie before `position`. */
KERNEL int taps_before(const struct axis *axis, int start, int position)
{
    return (int)within((position - start + axis->dilation - 1) / axis->dilation, 0, axis->taps);
}

/* How many of a window's taps from `start` lie in the input, with no dilation. */
KERNEL int taps_inside(const struct axis *axis, int start)
{
    if (!is_padded(axis)) {
        return axis->taps;
    }
    return (int)(within(start + axis->taps, 0, axis->input) - within(start, 0, axis->input));
}

KERNEL int pixel_offset(const struct window *window, int y, int x)
{
    return (y * window->x.input + x) * window->in_channels;
}

/* A kernel that starts at output row `first` is given its input from this row on. */
KERNEL int top_row(const struct window *window, int first)
{
    return (int)within(first_tap(&window->y, first), 0, window->y.input - 1);
}

/* The pixel at (y, x) of an input that starts at row `top`, or `padding` if that is outside the input. */
KERNEL const int8_t *pixel_or(const struct window *window, const int8_t *in, int top, int y, int x,
                              const int8_t *padding)
{
    const int inside = is_inside(&window->y, y, 1) && is_inside(&window->x, x, 1);
    return inside ? in + pixel_offset(window, y - top, x) : padding;
}
