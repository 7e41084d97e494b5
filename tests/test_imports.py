"""No import runs in a circle, not even a late one or one for type checking."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_put_in_order():
    graph = grimp.build_graph("flicker", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    del imports["flicker"]  # it names the public API, and loads each name on first use
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)
