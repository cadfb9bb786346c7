/* Calling the host's rules. Its code runs between handlers, so no jump crosses its frames. */
#ifndef DIMC_API_RULE_H
#define DIMC_API_RULE_H

#include "api/call.h"

typedef struct HostRule {
    dimc_rule function;
    void *user;
} HostRule;

typedef struct RuleCall {
    Graph *graph;
    Node *typed; /* in a shape rule, the node that gets the types; else NULL */
    VEC(Value) results;
} RuleCall;

/* Returns what the rule gave, in the builder's arena. */
Values call_rule(HostRule rule, RuleCall *call, const Node *node, const Value *operands);

/* Sets the Env's site for something that the host builds. Inside a rule it stays that of the source op. */
void stamp_origin(Graph *graph, const char *op);

#endif
