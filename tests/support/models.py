"""Small random models and poses, and inference by brute force."""

import itertools

import numpy as np

from flicker.modec.model import Modec, ModeScorer, Region, Shapes

#: Someone facing the camera with hanging arms, with a torso 60 tall.
STANDING = np.array(
    [
        *([120, 60], [128, 92], [126, 122], [80, 60], [72, 92], [74, 122]),
        *([113, 120], [87, 120], [105, 33], [95, 33], [100, 39]),
    ],
    float,
)


def floats(values):
    return np.ascontiguousarray(values, np.float32)


def random_modec(rng, *, modes=3, parts=3, span=3, size=3, cells=8, channels=4):
    parents = np.array([-1, *(rng.integers(p) for p in range(1, parts))])
    shapes = Shapes(parents, rng.uniform(0, cells, (modes, parts, 2)), span, size, cells)
    region = Region(0, 0, 2, 2, 4, 0, channels)
    return Modec(
        shapes,
        floats(rng.normal(0, 0.3, (modes, parts, size, size, channels))),
        floats(rng.uniform(0.02, 0.5, (modes, parts, 2))),
        floats(rng.uniform(0, 0.1, (modes, parts, 2))),
        ModeScorer(region, floats(rng.normal(size=(modes, region.size))), rng.normal(size=modes)),
        floats(rng.normal(size=(modes, modes))),
    )


def every_layout(model, maps, mode):
    """All layouts of one mode (L x P x 2), and their scores straight from Eq. 3 and 4."""
    shapes, reach = model.shapes, model.shapes.filter_size // 2
    window = list(itertools.product(range(shapes.span), repeat=2))
    layouts = np.array(list(itertools.product(window, repeat=len(shapes.parents))))
    layouts += shapes.origins[mode]
    scores = np.full(len(layouts), model.mode_scorer(maps)[mode], float)
    for row, layout in enumerate(layouts):
        away = layout - shapes.means[mode]
        for part, (x, y) in enumerate(layout):
            patch = maps[y - reach : y + reach + 1, x - reach : x + reach + 1]
            scores[row] += (patch * model.filters[mode, part]).sum()
            scores[row] -= model.anchors[mode, part] @ away[part] ** 2
            if part:
                stretch = away[part] - away[shapes.parents[part]]
                scores[row] -= model.springs[mode, part] @ stretch**2
    return layouts, scores
