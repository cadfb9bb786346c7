/* A stream is the number that keeps the keys of one random op apart from those of another.
 *
 * It is written into the node, so that the op draws the same numbers whichever others a pass, a gradient or a
 * cut drops. Each function numbers its streams from 0. So a call, a branch or a loop that draws has a stream
 * too, and a key inside it takes in both. */
#ifndef DIMC_IR_STREAMS_H
#define DIMC_IR_STREAMS_H

#include "ir/graph.h"

/* Sets the attribute `stream` to the graph's next number, unless it is given. */
void node_take_stream(Node *node);
bool node_has_random_function(const Node *node);

/* What the stream `inner` of a function stands for where that is used with the stream `outer`. */
int64_t stream_within(int64_t outer, int64_t inner);
/* The outer stream for one branch of an `if` that has `stream`. */
int64_t branch_stream(int64_t stream, bool is_then);

#endif
