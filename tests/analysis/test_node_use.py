import numpy as np

from circuit_core.analysis.node_use import role_differences, role_use


def test_role_differences_ignore_the_input_and_the_size_of_the_gap():
    scores = np.zeros((2, 3, 5))  # [cluster, role, source]
    scores[:, :, 0] = 99
    scores[0, 0, 1], scores[0, 2, 2] = 1, -1
    scores[1, 0, 1], scores[1, 2, 4] = 100, 100
    use = role_use(scores)
    assert use[0, 0, 1] == use[1, 0, 1] == use[0, 2, 2] == 0.5
    nodes, roles = role_differences(*use, count=2)
    assert (nodes.tolist(), roles.tolist()) == ([2, 4], [0, 2])
