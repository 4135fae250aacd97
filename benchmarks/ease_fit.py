"""One EASE fit in a separate process: `ease_fit.py LIBRARY LINKS.npz L2 SCORES.npy`.

It saves the first queries' scores, and prints its seconds and its peak memory as JSON.
"""

import json
import resource
import sys
import time
from types import SimpleNamespace

import numpy as np
from scipy.sparse import csr_array, load_npz


def prepare_hinexp_fit(links, l2):
    from hinexp.methods.ease import Ease

    method = Ease(l2=l2)
    return lambda: method.scorer({}, SimpleNamespace(links=links))


def prepare_lenskit_fit(links, l2):
    import pandas as pd
    from lenskit.data import from_interactions_df
    from lenskit.knn.ease import EASEScorer

    users, items = links.nonzero()
    data = from_interactions_df(pd.DataFrame({"user_id": users, "item_id": items}))

    def fit():
        model = EASEScorer(regularization=l2)
        model.train(data)
        item_ids = model.items.ids()
        item_links = links[:, item_ids].astype(np.float32)

        def score(queries):
            """Multiply by the model's weights, which is far faster than LensKit's scoring call."""
            scores = np.zeros((len(queries), links.shape[1]), np.float32)
            scores[:, item_ids] = item_links[queries] @ model.weights
            return scores

        return score

    return fit


def main(library, links_file, l2, scores_file):
    links = csr_array(load_npz(links_file))
    prepare_fit = {"hinexp": prepare_hinexp_fit, "lenskit": prepare_lenskit_fit}[library]
    prepare_fit(links[:100], float(l2))()  # loads the library's compiled code
    fit = prepare_fit(links, float(l2))
    start_time = time.perf_counter()
    scorer = fit()
    seconds = time.perf_counter() - start_time
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    np.save(scores_file, scorer(np.arange(500)))
    print(json.dumps({"seconds": seconds, "gigabytes": gigabytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
