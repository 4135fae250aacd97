description: Last.fm artists with their users' tags, in BoxGNN's split
extends: [shared/benchmark.yaml, shared/embeddings.yaml]
dataset: {name: boxgnn-lastfm}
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
  RP3beta: {alpha: 0.6, beta: 0.3}  # 0.4 to 1.2; 0.1 to 0.4; neighbours 30 to all
  Item kNN: {neighbours: 100, shrink: 30}  # 30 to 1000; 10 to 100
  Content kNN: {neighbours: 1000, shrink: 3000}  # 100 to 3000; 300 to 10000
  EASE: {search: {l2: [30, 100, 300]}}
  iALS: {factors: 256, confidence: 5, search: {l2: [10, 30, 100]}}
  PPR: {search: {alpha: [0.5, 0.7, 0.85]}}
  # These were tuned one hyperparameter at a time, and train for the best epoch count of that search.
  BPR:
    l2: 0.03  # 0.01, 0.03, 0.1
    epochs: 60
    patience: 0
  LightGCN:
    rate: 0.02
    l2: 0.003  # 0.001, 0.003, 0.01
    layers: 4  # 3, 4, 5
    epochs: 50
    patience: 0
  SimGCL:
    l2: 0.001  # 0.001, 0.003
    layers: 3  # 2, 3, 4
    contrast: 0.003  # 0.003, 0.01, 0.03, 0.1
    temperature: 0.3  # 0.2, 0.3
    epochs: 16
    patience: 0
  LightGCN (all relations):
    rate: 0.02
    l2: 0.003
    layers: 4
    side_weight: 3  # 0.3, 1, 3
    epochs: 100
    patience: 0
  SimGCL (all relations):
    l2: 0.001
    layers: 3
    contrast: 0.003
    temperature: 0.3
    side_weight: 0.3  # 0.1, 0.3, 1
    epochs: 12
    patience: 0
