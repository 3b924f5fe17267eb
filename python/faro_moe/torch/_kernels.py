"""Triton kernels that run all experts of a layer at once. `_operators` launches them."""

import triton
import triton.language as tl

COUNTER_STRIDE = tl.constexpr(64)
"""Counters lie this far apart, so that additions to different ones do not wait for each other."""
FP8_LARGEST = tl.constexpr(448.0)
_TILES_THAT_SHARE_WEIGHTS = tl.constexpr(16)


@triton.jit
def count_choices(
    ids: tl.tensor, counters: tl.tensor, places: tl.tensor, choices: tl.tensor, experts: tl.tensor, BLOCK: tl.constexpr
) -> None:
    """Gives each choice a place among those of its expert. No result depends on which."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    expert = tl.load(ids + at, at < choices, -1)
    is_chosen = (expert >= 0) & (expert < experts)
    tl.store(places + at, tl.atomic_add(counters + expert * COUNTER_STRIDE, 1, is_chosen, sem="relaxed"), is_chosen)


@triton.jit
def order_choices(
    ids: tl.tensor,
    counters: tl.tensor,
    places: tl.tensor,
    offsets: tl.tensor,
    order: tl.tensor,
    choices: tl.tensor,
    experts: tl.tensor,
    EXPERTS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    each = tl.arange(0, EXPERTS)
    counts = tl.load(counters + each * COUNTER_STRIDE, each < experts, 0)
    starts = tl.cumsum(counts, 0) - counts
    if tl.program_id(0) == 0:
        tl.store(offsets + each, starts, each < experts)
        tl.store(offsets + experts, tl.sum(counts))
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    expert = tl.load(ids + at, at < choices, -1)
    is_chosen = (expert >= 0) & (expert < experts)
    start = tl.gather(starts, tl.where(is_chosen, expert, 0).to(tl.int32), 0)
    tl.store(order + start + tl.load(places + at, is_chosen, 0), at, is_chosen)


@triton.jit
def _find_tile(
    tile: tl.tensor, starts: tl.tensor, counts: tl.tensor, tile_ends: tl.tensor, across: tl.tensor, ROWS: tl.constexpr
) -> "tuple[tl.tensor, tl.tensor, tl.tensor, tl.tensor]":
    """Its expert, its first row, the end of that expert's rows, and its number in the row of tiles."""
    expert = tl.sum((tile_ends * across <= tile).to(tl.int32))
    is_own = tl.arange(0, starts.shape[0]) == expert
    start = tl.sum(tl.where(is_own, starts, 0))
    count = tl.sum(tl.where(is_own, counts, 0))
    down = tl.cdiv(count, ROWS)
    tile -= (tl.sum(tl.where(is_own, tile_ends, 0)) - down) * across
    # Tiles go down a short band before they go across, so that their inputs stay in the cache.
    band = tile // (_TILES_THAT_SHARE_WEIGHTS * across) * _TILES_THAT_SHARE_WEIGHTS
    height = tl.minimum(down - band, _TILES_THAT_SHARE_WEIGHTS)
    tile %= _TILES_THAT_SHARE_WEIGHTS * across
    return expert, start + (band + tile % height) * ROWS, start + count, tile // height


@triton.jit
def grouped_linear(
    inputs: tl.tensor,
    input_scales: tl.tensor,
    weights: tl.tensor,
    weight_scales: tl.tensor,
    biases: tl.tensor,
    outputs: tl.tensor,
    offsets: tl.tensor,
    sources: tl.tensor,
    targets: tl.tensor,
    experts: tl.tensor,
    WIDTH: tl.constexpr,
    DEPTH: tl.constexpr,
    TOP_K: tl.constexpr,
    EXPERTS: tl.constexpr,
    IS_GATED: tl.constexpr,
    IS_TRANSPOSED: tl.constexpr,
    SCALE_ROWS: tl.constexpr,
    HAS_BLOCK_SCALES: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Multiplies each expert's rows by its weights, a tile of ROWS x COLUMNS at a time.

    `weights` is a tensor descriptor. So is `inputs`, unless `sources` says which choice each row is. A gated tile has
    gates in its first half of the columns and their values in the second, and writes silu(gate) * value.
    """
    parts: tl.constexpr = 2 if IS_GATED else 1
    written: tl.constexpr = COLUMNS // parts
    steps: tl.constexpr = (DEPTH + STEP - 1) // STEP
    each = tl.arange(0, EXPERTS)
    starts = tl.load(offsets + each, each < experts, 0)
    counts = tl.load(offsets + each + 1, each < experts, 0) - starts
    tile_ends = tl.cumsum(tl.cdiv(counts, ROWS), 0)
    across = tl.cdiv(WIDTH, written)
    for tile in tl.range(tl.program_id(0), tl.max(tile_ends) * across, tl.num_programs(0), flatten=True):
        expert, first, end, column = _find_tile(tile, starts, counts, tile_ends, across, ROWS)
        column *= written
        rows = first + tl.arange(0, ROWS)
        read = tl.minimum(rows, end - 1)
        if sources is not None:
            read = tl.load(sources + read) // TOP_K
        # The row of its expert's weights that each column of the tile has.
        lanes = tl.arange(0, COLUMNS)
        channels = lanes // written * WIDTH + tl.minimum(column + lanes % written, WIDTH - 1)
        scale_rows: tl.constexpr = (parts * WIDTH + SCALE_ROWS - 1) // SCALE_ROWS
        scales_at = expert * scale_rows + channels // SCALE_ROWS

        sums = tl.zeros((ROWS, COLUMNS), tl.float32)
        for step in range(steps):
            if sources is None:
                left = inputs.load([first, step * STEP])
            else:
                depths = step * STEP + tl.arange(0, STEP)[None, :]
                at = inputs + read.to(tl.int64)[:, None] * DEPTH + depths
                left = tl.load(at) if DEPTH % STEP == 0 else tl.load(at, depths < DEPTH, 0.0)
            if IS_TRANSPOSED:
                right = weights.load([expert, step * STEP, column]).reshape(STEP, COLUMNS)
            else:
                right = weights.load([parts * expert, column, step * STEP]).reshape(COLUMNS, STEP).T
            if HAS_BLOCK_SCALES:
                sums += tl.dot(left, right) * tl.load(weight_scales + scales_at * steps + step)[None, :]
            else:
                sums = tl.dot(left, right, sums)

        if input_scales is not None:
            sums *= tl.load(input_scales + read)[:, None]
            if not HAS_BLOCK_SCALES:
                sums *= tl.load(weight_scales + scales_at)[None, :]
        if biases is not None:
            sums += tl.load(biases + expert * parts * WIDTH + channels)[None, :]
        if IS_GATED:
            gates, values = sums.reshape(ROWS, 2, written).permute(0, 2, 1).split()
            results = gates * tl.sigmoid(gates) * values
        else:
            results = sums
        places = rows if targets is None else tl.load(targets + rows, rows < end, 0)
        columns = column + tl.arange(0, written)[None, :]
        tl.store(
            outputs + places.to(tl.int64)[:, None] * WIDTH + columns,
            results.to(outputs.dtype.element_ty),
            (rows < end)[:, None] & (columns < WIDTH),
        )


@triton.jit
def quantise_rows(
    rows: tl.tensor,
    outputs: tl.tensor,
    scales: tl.tensor,
    count: tl.tensor,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Scales each row so that its largest value is the largest of FP8."""
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    columns = tl.arange(0, COLUMNS)[None, :]
    at, exists = row[:, None] * WIDTH + columns, (row < count)[:, None] & (columns < WIDTH)
    values = tl.load(rows + at, exists, 0.0).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(values), 1), 1e-30) / FP8_LARGEST
    tl.store(scales + row, scale, row < count)
    tl.store(outputs + at, (values * (1 / scale)[:, None]).to(outputs.dtype.element_ty), exists)


@triton.jit
def combine(
    rows: tl.tensor,
    ids: tl.tensor,
    weights: tl.tensor,
    outputs: tl.tensor,
    experts: tl.tensor,
    WIDTH: tl.constexpr,
    TOP_K: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """The weighted sum of each token's rows, in the order of its choices."""
    token = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    sums = tl.zeros((COLUMNS,), tl.float32)
    for index in tl.static_range(TOP_K):
        choice = token * TOP_K + index
        expert = tl.load(ids + choice)
        is_chosen = (expert >= 0) & (expert < experts)
        row = tl.load(rows + choice * WIDTH + columns, is_chosen & (columns < WIDTH), 0.0)
        sums += row.to(tl.float32) * tl.load(weights + choice, is_chosen, 0.0).to(tl.float32)
    tl.store(outputs + token * WIDTH + columns, sums.to(outputs.dtype.element_ty), columns < WIDTH)
