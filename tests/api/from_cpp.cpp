// A C++ host. It has names of its own that the static library also uses inside.
#include <dimc.h>

#include <iostream>
#include <memory>
#include <vector>

extern "C" int fail()
{
    return 1;
}

struct Graph {
    dimc_graph *handle;
};

int main()
{
    std::unique_ptr<dimc_context, decltype(&dimc_context_free)> context(dimc_context_new(nullptr),
                                                                        dimc_context_free);
    dimc_op_definition twice = {};
    twice.size = sizeof twice;
    twice.name = "twice";
    twice.operands = "x";
    twice.decompose = [](void *, dimc_graph *graph, dimc_node, const dimc_value *operands) {
        std::vector<dimc_value> both(2, operands[0]);
        dimc_give(graph, dimc_apply(graph, "add", both.data(), both.size(), nullptr, 0));
    };
    dimc_register_op(context.get(), &twice);

    Graph graph = {dimc_graph_new(context.get(), "doubling")};
    dimc_dim length = dimc_dim_parse(graph.handle, "N");
    dimc_value x = dimc_input(graph.handle, "x", {DIMC_F32, 1, &length});
    dimc_output(graph.handle, "y", dimc_apply(graph.handle, "twice", &x, 1, nullptr, 0));
    std::cout << dimc_print_graph(dimc_graph_new_compiled(graph.handle, nullptr), false)
              << dimc_context_error(context.get());
    return dimc_context_status(context.get()) == DIMC_OK ? 0 : fail();
}
