# A causal transformer of one pre-norm block, trained with Adam to predict the next token.
const BATCH = 16
const LENGTH = 12
const TOKENS = 10
const WIDTH = 32
const HEADS = 4
const HIDDEN = 2 * WIDTH

struct Norm { gain: f32[WIDTH], bias: f32[WIDTH] }
struct Attention { norm: Norm, qkv: f32[3, WIDTH, WIDTH], out: f32[WIDTH, WIDTH] }
struct FeedForward { norm: Norm, up: f32[WIDTH, HIDDEN], down: f32[HIDDEN, WIDTH] }
struct Model {
    token: f32[TOKENS, WIDTH], position: f32[LENGTH, WIDTH],
    attention: Attention, feed_forward: FeedForward,
    norm: Norm, head: f32[WIDTH, TOKENS],
}
struct Trainer { model: Model, m: Model, v: Model, step: i32 }

fn normalise(p, x) = layer_norm(x, p.gain, p.bias)

fn heads(x) = transpose(reshape(x, [BATCH, LENGTH, HEADS, -1]), [0, 2, 1, 3])

fn attend(p, x) {
    x = normalise(p.norm, x)
    q, k, v = heads(x @ p.qkv[0]), heads(x @ p.qkv[1]), heads(x @ p.qkv[2])
    future = arange(LENGTH) > arange(LENGTH)[:, None]
    mixed = softmax(mask_fill(q @ k.T / sqrt(WIDTH / HEADS), future, -inf)) @ v
    return reshape(transpose(mixed, [0, 2, 1, 3]), shape(x)) @ p.out
}

fn feed(p, x) = gelu(normalise(p.norm, x) @ p.up) @ p.down

fn scores(model, tokens) {
    x = model.token[tokens] + model.position
    x += attend(model.attention, x)
    x += feed(model.feed_forward, x)
    return normalise(model.norm, x) @ model.head
}

fn weights(sizes, seed) = randn(sizes, seed) / sqrt(WIDTH)

# Random weights, and an optimiser at rest.
export fn init(seed: i32) -> (trainer: Trainer) {
    plain = Norm(ones(WIDTH), zeros(WIDTH))
    model = Model(
        token = weights([TOKENS, WIDTH], (seed, 0)),
        position = weights([LENGTH, WIDTH], (seed, 1)),
        attention = Attention(plain, weights([3, WIDTH, WIDTH], (seed, 2)), weights([WIDTH, WIDTH], (seed, 3))),
        feed_forward = FeedForward(plain, weights([WIDTH, HIDDEN], (seed, 4)), weights([HIDDEN, WIDTH], (seed, 5))),
        norm = plain,
        head = weights([WIDTH, TOKENS], (seed, 6)),
    )
    return Trainer(model, zeros_like(model), zeros_like(model), 0)
}

# One step on a batch of texts. Gives the loss before the step.
export fn train(inout trainer: Trainer, texts: i32[BATCH, LENGTH + 1], rate: f32) -> (loss: f32) {
    model, step = trainer.model, trainer.step + 1
    loss = softmax_cross_entropy(scores(model, texts[:, :-1]), texts[:, 1:])
    model, m, v = adam(model, grad(loss, model), trainer.m, trainer.v, step, rate)
    trainer = Trainer(model, m, v, step)
    return loss
}

# At each place in each text, the token most likely to follow.
export fn predict(model: Model, texts: i32[BATCH, LENGTH + 1]) -> (next: i32[BATCH, LENGTH]) =
    argmax(scores(model, texts[:, :-1]), axis = -1)
