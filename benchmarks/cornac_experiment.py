"""The whole-process comparison, as a user of Cornac would write it."""

import sys

from cornac import Experiment
from cornac.data import Reader
from cornac.eval_methods import RatioSplit
from cornac.metrics import AUC, NDCG, Precision, Recall
from cornac.models import NMF, ItemKNN, MostPop

ratings = Reader().read(sys.argv[1], fmt="UIR", sep="\t")
# Cornac would run NMF on one thread if the model had a seed.
models = [MostPop(), ItemKNN(k=50, verbose=False), NMF(k=20)]
split = RatioSplit(ratings, test_size=0.2, rating_threshold=1, seed=0)
experiment = Experiment(
    split, models, [AUC(), Precision(10), Recall(10), NDCG(10)], save_dir=sys.argv[2]
)
experiment.run()
print(experiment.result[0].metric_avg_results["NDCG@10"])
