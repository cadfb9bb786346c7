/* Trains a small convolutional network to tell the direction of a line in a noisy image.
 *
 * The gradient is compiled once, and every step runs it on a batch of another size. The weights are inputs,
 * so the host owns them and applies gradient descent; `batch_norm_` returns its running statistics as
 * updates. */
#include <dimc.h>

#include <stdio.h>
#include <string.h>

static const char model[] =
    "func @main(%w1: f32[8, 1, 3, 3], %scale: f32[8], %bias: f32[8], %w2: f32[8, 8, 3, 3], %w3: f32[8, 4],\n"
    "           %mean: f32[8], %variance: f32[8], %images: f32[N, 1, 8, 8], %labels: f32[N, 4]) {\n"
    "  %c1 = conv(%images, %w1) {low = [1, 1], high = [1, 1]}\n"
    "  %normal = batch_norm_(%c1, %mean, %variance, %scale, %bias)\n"
    "  %a1 = relu(%normal)\n"
    "  %pooled = window_max(%a1) {window = [2, 2], strides = [2, 2]}\n"
    "  %c2 = conv(%pooled, %w2)\n"
    "  %a2 = silu(%c2)\n"
    "  %features = mean(%a2) {axes = [2, 3]}\n"
    "  %logits = matmul(%features, %w3)\n"
    "  %log_p = log_softmax(%logits) {axis = 1}\n"
    "  %picked = mul(%log_p, %labels)\n"
    "  %each = sum(%picked) {axes = [1]}\n"
    "  %average = mean(%each)\n"
    "  %loss = neg(%average)\n"
    "  return %loss\n"
    "}\n";

/* The gradient takes the model's inputs and then loss_grad. */
enum { W1, SCALE, BIAS, W2, W3, MEAN, VARIANCE, IMAGES, LABELS, LOSS_GRAD, INPUTS, WEIGHTS = MEAN };
/* It returns the loss, then the gradients, then the updates. */
enum { LOSS, GRADIENTS, UPDATES = GRADIENTS + WEIGHTS };
enum { SIDE = 8, CLASSES = 4, LARGEST_BATCH = 32, STEPS = 300, REPORT_STEPS = 50, RANK = 4 };

typedef struct Trainer {
    DLTensor inputs[INPUTS];
    int64_t shapes[INPUTS][RANK];
    float data[INPUTS][LARGEST_BATCH * SIDE * SIDE];
    uint64_t random;
} Trainer;

/* From 0 up to 1. */
static float uniform(Trainer *trainer)
{
    trainer->random = trainer->random * 6364136223846793005U + 1442695040888963407U;
    return (float)(trainer->random >> 40) / (float)(1 << 24);
}

static int below(Trainer *trainer, int limit)
{
    return (int)(uniform(trainer) * (float)limit);
}

static size_t count_of(const DLTensor *tensor)
{
    size_t count = 1;
    for (int axis = 0; axis < tensor->ndim; axis++)
        count *= (size_t)tensor->shape[axis];
    return count;
}

/* The shapes come from the graph. The batch size is its only symbol, and is set for each step. */
static void initialise(Trainer *trainer, const dimc_graph *gradient)
{
    for (size_t k = 0; k < INPUTS; k++) {
        dimc_type type = dimc_value_type(dimc_graph_input(gradient, k));
        for (size_t axis = 0; axis < type.rank; axis++)
            dimc_dim_as_int(type.dims[axis], &trainer->shapes[k][axis]);
        trainer->inputs[k] = (DLTensor){trainer->data[k],
                                        {kDLCPU, 0},
                                        (int)type.rank,
                                        dimc_dtype_to_dlpack(DIMC_F32),
                                        .shape = trainer->shapes[k]};
        for (size_t i = 0; i < count_of(&trainer->inputs[k]); i++) {
            if (k == W1 || k == W2 || k == W3)
                trainer->data[k][i] = 0.4F * (uniform(trainer) - 0.5F);
            else if (k == SCALE || k == VARIANCE || k == LOSS_GRAD)
                trainer->data[k][i] = 1;
        }
    }
}

/* Each image is noise with a line of five pixels: across, down, or along one of the diagonals. */
static void draw_batch(Trainer *trainer, int size)
{
    static const int directions[CLASSES] = {1, SIDE, SIDE + 1, SIDE - 1};
    trainer->shapes[IMAGES][0] = trainer->shapes[LABELS][0] = size;
    memset(trainer->data[LABELS], 0, sizeof trainer->data[LABELS]);
    for (int i = 0; i < size * SIDE * SIDE; i++)
        trainer->data[IMAGES][i] = uniform(trainer) - 0.5F;
    for (int n = 0; n < size; n++) {
        int label = below(trainer, CLASSES);
        int row = 2 + below(trainer, SIDE - 4);
        int column = 2 + below(trainer, SIDE - 4);
        for (int along = -2; along <= 2; along++)
            trainer->data[IMAGES][(n * SIDE + row) * SIDE + column + along * directions[label]] += 1;
        trainer->data[LABELS][n * CLASSES + label] = 1;
    }
}

static const float *output(const dimc_execution *execution, size_t index)
{
    return dimc_execution_output(execution, index)->data;
}

static void descend(Trainer *trainer, const dimc_execution *execution)
{
    const float rate = 0.2F;
    for (size_t k = 0; k < WEIGHTS; k++)
        for (size_t i = 0; i < count_of(&trainer->inputs[k]); i++)
            trainer->data[k][i] -= rate * output(execution, GRADIENTS + k)[i];
    for (size_t k = MEAN; k <= VARIANCE; k++)
        memcpy(trainer->data[k], output(execution, UPDATES + k - MEAN),
               count_of(&trainer->inputs[k]) * sizeof(float));
}

static bool train(Trainer *trainer, dimc_execution *execution)
{
    double loss = 0;
    for (int step = 1; step <= STEPS; step++) {
        draw_batch(trainer, LARGEST_BATCH - below(trainer, 24));
        if (dimc_execution_run(execution, trainer->inputs, INPUTS) != DIMC_OK)
            return false;
        descend(trainer, execution);
        loss += *output(execution, LOSS);
        if (step % REPORT_STEPS == 0) {
            printf("step %3d: mean loss %.3f\n", step, loss / REPORT_STEPS);
            loss = 0;
        }
    }
    return true;
}

int main(void)
{
    static const char *const weights[WEIGHTS] = {"w1", "scale", "bias", "w2", "w3"};
    static Trainer trainer;
    dimc_context *context = dimc_context_new(NULL);
    dimc_graph *network = dimc_graph_new_from_memory(context, model, strlen(model), NULL);
    dimc_gradient_options options = {sizeof options, weights, WEIGHTS, "loss", .with_outputs = true};
    dimc_graph *gradient = dimc_graph_new_gradient(network, &options);
    dimc_program *program = dimc_program_new(gradient, NULL);
    bool done = dimc_context_status(context) == DIMC_OK;
    if (done) {
        dimc_execution *execution = dimc_execution_new(program, NULL);
        initialise(&trainer, gradient);
        done = train(&trainer, execution);
        (void)fputs(dimc_execution_error(execution), stderr);
        dimc_execution_free(execution);
    }
    (void)fputs(dimc_context_error(context), stderr);
    dimc_context_free(context);
    return done ? 0 : 1;
}
