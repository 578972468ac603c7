// Scores every way to put up to five groups on nitrobenzene, on several threads that share a model.
//
//   gnnrun models/gin.lua --dataset mutag --save gin.safetensors
//   c++ -std=c++17 -pthread screen.cpp $(pkg-config --cflags --libs gnnrun) -o screen
//   ./screen models/gin.lua gin.safetensors [THREADS]
#include <algorithm>
#include <array>
#include <cstdio>
#include <future>
#include <gnnrun.h>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

enum Atom { C, N, O, F, I, CL, BR, ATOM_KINDS }; // as MUTAG numbers them

struct Group {
    const char *name;
    std::vector<Atom> atoms; // the first is bonded to the ring and to the others
};

struct Molecule {
    std::string name;
    std::vector<std::array<float, ATOM_KINDS>> atoms;
    std::vector<std::array<int, 2>> edges;
    float score = 0;

    int add(Atom kind, int neighbour) {
        int atom = static_cast<int>(atoms.size());
        atoms.emplace_back()[kind] = 1;
        if (neighbour >= 0) bond(atom, neighbour);
        return atom;
    }

    void bond(int a, int b) {
        edges.push_back({a, b});
        edges.push_back({b, a});
    }
};

std::vector<Molecule> make_molecules() {
    const std::vector<Group> groups = {{"NO2", {N, O, O}}, {"H", {}},    {"CH3", {C}},
                                       {"OH", {O}},        {"Cl", {CL}}, {"F", {F}}};
    constexpr size_t RING = 6, CHOICES = 7776; // of a group for each place but the first
    std::vector<Molecule> molecules(CHOICES);
    for (size_t number = 0; number < CHOICES; number++) {
        Molecule &m = molecules[number];
        for (size_t place = 0; place < RING; place++) m.add(C, static_cast<int>(place) - 1);
        m.bond(0, RING - 1);
        for (size_t place = 0, rest = number * groups.size(); place < RING;
             place++, rest /= groups.size()) {
            const Group &group = groups[rest % groups.size()];
            m.name += std::string(place ? "," : "") + group.name;
            int anchor = static_cast<int>(place);
            for (size_t i = 0; i < group.atoms.size(); i++) {
                int atom = m.add(group.atoms[i], anchor);
                if (i == 0) anchor = atom;
            }
        }
    }
    return molecules;
}

void check(gnn_status status, const gnn_error &error) {
    if (status) throw std::runtime_error(error.message);
}

// Each thread has a context of its own.
void score(gnn_model *model, std::vector<Molecule> &molecules, size_t first, size_t step) {
    gnn_error error;
    gnn_context *opened;
    check(gnn_context_open(model, nullptr, &opened, &error), error);
    std::unique_ptr<gnn_context, void (*)(gnn_context *)> context(opened, gnn_context_close);
    for (size_t i = first; i < molecules.size(); i += step) {
        Molecule &m = molecules[i];
        gnn_graph graph = GNN_GRAPH_INIT;
        graph.nodes = static_cast<int64_t>(m.atoms.size());
        graph.edges = static_cast<int64_t>(m.edges.size());
        graph.id_bits = 32;
        graph.senders = &m.edges[0][0];
        graph.receivers = &m.edges[0][1];
        graph.id_stride = 2;
        float classes[2];
        gnn_matrix features = GNN_MATRIX(m.atoms.data(), graph.nodes, ATOM_KINDS);
        gnn_buffer output = GNN_BUFFER(classes, 2);
        check(gnn_context_set_graph(context.get(), &graph, &error), error);
        check(gnn_context_run(context.get(), &features, &output, &error), error);
        m.score = classes[1] - classes[0];
    }
}

void screen(const char *script, const char *weights, size_t threads) {
    gnn_error error;
    gnn_model *loaded;
    check(gnn_model_load(script, weights, &loaded, &error), error);
    std::unique_ptr<gnn_model, void (*)(gnn_model *)> model(loaded, gnn_model_close);
    std::vector<Molecule> molecules = make_molecules();
    std::vector<std::future<void>> workers(threads);
    for (size_t t = 0; t < threads; t++)
        workers[t] = std::async(std::launch::async, score, loaded, std::ref(molecules), t, threads);
    for (auto &worker : workers) worker.get();
    std::stable_sort(molecules.begin(), molecules.end(),
                     [](const Molecule &a, const Molecule &b) { return a.score > b.score; });
    std::printf("%zu molecules; the likeliest mutagens, by log-odds:\n", molecules.size());
    for (size_t i = 0; i < 5; i++)
        std::printf("%8.3f  %s\n", molecules[i].score, molecules[i].name.c_str());
}

} // namespace

int main(int argc, char **argv) {
    try {
        if (argc < 3) throw std::runtime_error("usage: screen MODEL.lua WEIGHTS [THREADS]");
        screen(argv[1], argv[2], argc > 3 ? std::clamp(std::stoi(argv[3]), 1, 256) : 4);
    } catch (const std::exception &failure) {
        std::fprintf(stderr, "screen: %s\n", failure.what());
        return 1;
    }
}
