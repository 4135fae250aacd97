description: MovieLens films with their users' tags, in BoxGNN's split
extends: [shared/benchmark.yaml, shared/embeddings.yaml]
dataset: {name: boxgnn-movielens}
schema:
  nodes: {user: U, item: I, tag: T}
  relations:
    tagged: {from: user, to: item, file: [train.txt, val.txt, test.txt], columns: {from: userID, to: itemID}}
    # These come from the task's own rows, so every validation split removes them with their link.
    user_tag: {from: user, to: tag, file: train.txt, columns: {from: userID, to: tagID}}
    item_tag: {from: item, to: tag, file: train.txt, columns: {from: itemID, to: tagID}}
task: tagged
split: {by: files, train: train.txt, validation: val.txt, test: test.txt, after_search: rank}
metrics: [recall@10, ndcg@10]
select_by: recall@10
# A method without a search was tuned beforehand on validation links. The comment beside each
# hyperparameter lists the values that were tried.
methods:
  RP3beta: {alpha: 0.4, beta: 0.2, neighbours: 10}  # 0 to 1.2; 0.1 to 0.4; 3 to all
  Item kNN: {neighbours: 100, shrink: 10}  # 30 to 1000; 3 to 100
  Content kNN: {neighbours: 100, shrink: 1000}  # 30 to 300; 30 to 3000
  EASE: {search: {l2: [10, 30, 100]}}
  iALS: {factors: 64, confidence: 20, search: {l2: [3, 10, 30, 100]}}
  PPR: {search: {alpha: [0.5, 0.7, 0.85, 0.95]}}
  # These were tuned one hyperparameter at a time, and train for the best epoch count of that search.
  BPR:
    l2: 0.01  # 0.003, 0.01, 0.03
    epochs: 130
    patience: 0
  LightGCN:
    rate: 0.02
    l2: 0.001  # 0.0001, 0.001, 0.003
    layers: 3  # 2, 3, 4
    epochs: 80
    patience: 0
  SimGCL:
    l2: 0.003  # 0.001, 0.003
    layers: 2  # 1, 2, 3, 4
    contrast: 0.01  # 0.003, 0.01, 0.03, 0.1
    temperature: 0.2  # 0.1, 0.2, 0.3
    epochs: 14
    patience: 0
  LightGCN (all relations):
    rate: 0.02
    l2: 0.001
    layers: 3
    side_weight: 3  # 0.3, 1, 3, 10
    epochs: 130
    patience: 0
  SimGCL (all relations):
    l2: 0.001
    layers: 2
    contrast: 0.01
    temperature: 0.2
    side_weight: 3  # 0.3, 1, 3, 10
    epochs: 26
    patience: 0
