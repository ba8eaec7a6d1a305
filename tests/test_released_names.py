"""What the first release's docs told users to import and call can still be imported and called that way."""

import inspect
from pkgutil import resolve_name

import pytest

# By module. Each call has the arguments that the docs passed by position (`_`) and by keyword.
CALLS = {
    "": [
        "load_model(_, device, dtype, revision, tokenizer, memory_gb)",
        "read_dataset(_, columns)",
        "attribute(_, _, method, steps, edges, bos)",
        "attribute(_, _, _)",
        "top_edges(_, _, size, connected)",
        "evaluate(_, _, circuits, kl, bos)",
        "run_study(_, model)",
        "open_run(_)",
        "Dataset(_)",
        "Circuit.from_edges(_, _)",
        "Circuit.without(_, _)",
        "Circuit.complement(_)",
    ],
    "analysis.choose_k": ["k_curves(_, _, _)"],
    "analysis.clustering": ["cluster(_, _, _, _)"],
    "analysis.features": ["binarise(_, _)", "reduce(_, _, _, _, _, _, _)"],
    "analysis.routing": ["AttributionRouter.fit(_, _, _, _, _)", "AttributionRouter.route(_, _, _)"],
    "data.encode": ["encode(_, _, context, skip_invalid)"],
    "data.examples": ["Example(_, _, _, _)"],
    "data.readers": ["read_dataset(_)"],
    "data.sample": ["sample_csv()"],
    "data.sources": ["load_sources(_, _)"],
    "data.tasks.catalog": ["generate(_, _, n, seed)"],
    "figures.circuit_drawing": ["Look(edges, tags, width, height)"],
    "figures.circuit_graph": ["circuit_figure(_, _, _)"],
    "figures.circuit_pairs": ["overlap_figure(_)", "role_figure(_, _, _)", "swap_figure(_, _, _)"],
    "figures.circuit_source": ["picture(_, _, look)", "picture(_, _, _)", "stored(_, _)", "stored(_, _, _, _)"],
    "figures.cluster_charts": ["composition(_)", "k_curves(_)", "separation(_)"],
    "figures.cluster_map": ["cluster_map(_, _)"],
    "figures.example_charts": ["circuit_bars(_, _)"],
    "figures.export": ["export_run(_, _, formats)"],
    "figures.faithfulness_heatmap": ["faithfulness_heatmap(_, size)"],
    "figures.generalization": [
        "cross_matrix(_, _)",
        "transfer_curve(_, _, _)",
        "mixture_curves(_)",
        "mixture_overlap(_)",
    ],
    "figures.head_map": ["head_map(_)"],
    "figures.head_tags": ["class_tags(_)"],
    "figures.method_charts": ["faithfulness_curves(_, _)", "headline_bars(_)"],
    "figures.node_charts": ["attention_figure(_, _, cluster)"],
    "figures.style": ["themed(_, dark)"],
    "graph.formats": ["read_circuit(_)", "to_eap_json(_, _)", "to_networkx(_, _)"],
    "schema.config": ["ClusteringConfig(k_max)"],
    "schema.sources": ["DataConfig(sources, examples)"],
    "store.run": ["Run.circuit(_, _, method, size)", "Run.scores(_, _, method, size)", "Run.patched(_, method)"],
    "studies.live": ["LiveRun(_)", "LiveRun.try_pair(_, _)", "LiveRun.switch_off(_, _, _, _)"],
}


@pytest.mark.parametrize("module", CALLS)
def test_released_calls_fit_what_is_defined_at_their_paths(module):
    path = f"circuit_core.{module}".rstrip(".")
    for call in CALLS[module]:
        name, _, arguments = call.removesuffix(")").partition("(")
        function, arguments = resolve_name(f"{path}:{name}"), arguments.replace(",", " ").split()
        keywords = dict.fromkeys(argument for argument in arguments if argument != "_")
        inspect.signature(function).bind(*range(arguments.count("_")), **keywords)
        assert function.__module__.startswith(path), f"{name} is only forwarded by {path}"


def test_released_values_keep_their_paths():
    assert resolve_name("circuit_core.data.tasks.catalog:TASKS")["ioi"].axes["complexity"]
    assert issubclass(resolve_name("circuit_core:UserError"), Exception)
    assert inspect.ismodule(resolve_name("circuit_core.figures:head_map"))  # the docs call head_map.head_map
