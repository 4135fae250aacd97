# Two ways to trade accuracy for diversity: reinforcing the walk, and re-ranking its list.
extends: no_methods.yaml
seeds: [0]
methods:
  Reinforced: {method: div_heterec, sweep: {rho: [0, 0.25, 0.5]}}
  Hybrid: {method: div_heterec, search: {rho: [0, 0.25, 0.5]}, section: Not in the paper}
  MMR:
    method: mmr
    base: {method: learn_heterec}
    relation: group_tag
    sweep: {diversity: [0.1, 0.2, 0.4, 0.6]}
    section: Not in the paper
compare_to: Reinforced (rho=0.5)
metrics: [ndcg@10, ild@10, coverage@10, gini@10, novelty@10, precision@10, recall@10, auc]
