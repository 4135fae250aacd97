# The methods and metrics that all experiments of Jiang et al. have in common.
# The paper searches a grid for each hyperparameter that it does not specify, and reports AUC.
select_by: auc
metrics: [auc, precision@10, recall@10, ndcg@10]
methods:
  # The last two counts both include every neighbour, so selecting all is not a search boundary.
  User CF: {method: user_cf, search: &neighbours {neighbours: [1, 10, 25, 50, 100, 200, 1000, 20000, 40000]}, select_by: auc}
  Item CF: {method: item_cf, search: *neighbours, select_by: auc}
  NMF: {method: nmf, search: {factors: [1, 2, 5, 10, 20, 40]}, select_by: auc}
  LFM: {method: lfm, search: {factors: [2, 5, 10, 20, 40]}, select_by: auc}
  PPR: {method: ppr, sweep: {alpha: [0.6, 0.8, 1.0]}}
  HeteLearn, held out:
    method: hetelearn
    positives: held_out
    draws: 30000   # under a steep sigmoid η is halved so often that gradient ascent converges slowly
    search: {scale: [100, 1000, 10000, 100000, 1000000]}
    select_by: auc
    section: Not in the paper
