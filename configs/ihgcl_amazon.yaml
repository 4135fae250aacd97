description: Amazon products with brands and categories, in IHGCL's split
extends: [shared/benchmark.yaml, shared/embeddings.yaml]
dataset: {name: ihgcl-amazon}
schema:
  nodes: {user: U, item: I, view: V, category: C, brand: B}
  relations:
    rated: {from: user, to: item, file: [train.txt, test.txt], format: adjacency}
    view: {from: item, to: view, file: item_view.dat, columns: {from: 1, to: 2}}
    category: {from: item, to: category, file: item_category.dat, columns: {from: 1, to: 2}}
    brand: {from: item, to: brand, file: item_brand.dat, columns: {from: 1, to: 2}}
task: rated
split: {by: files, train: train.txt, test: test.txt}
metrics: [recall@20, ndcg@20]
select_by: recall@20
# A method without a search was tuned beforehand on validation links. The comment beside each
# hyperparameter lists the values that were tried.
methods:
  RP3beta: {alpha: 0.6, beta: 0.5, neighbours: 1000}  # 0.2 to 1.2; 0.2 to 0.7; 30 to all
  Item kNN: {neighbours: 100, shrink: 30}  # 30 to 1000; 10 to 100
  Content kNN: {neighbours: 30, shrink: 1000}  # 10 to 300; 30 to 3000
  EASE: {search: {l2: [100, 300, 1000]}}
  iALS: {factors: 64, confidence: 10, search: {l2: [10, 30, 100]}}
  PPR: {search: {alpha: [0.01, 0.05, 0.1, 0.3]}}
  # These were tuned one hyperparameter at a time, and train for the best epoch count of that search.
  BPR:
    l2: 0.03  # 0.01, 0.03, 0.1
    epochs: 60
    patience: 0
  LightGCN:
    rate: 0.02
    l2: 0.003  # 0.001, 0.003, 0.01
    layers: 4  # 3, 4, 5
    epochs: 210
    patience: 0
  SimGCL:
    l2: 0.001  # 0.001, 0.003
    layers: 5  # 3, 4, 5, 6
    contrast: 0.1  # 0.03, 0.1, 0.3
    temperature: 0.2  # 0.1, 0.2, 0.3
    epochs: 56
    patience: 0
  LightGCN (all relations):
    rate: 0.02
    l2: 0.003
    layers: 4
    side_weight: 0.01  # 0.01, 0.03, 0.1, 0.3, 1
    epochs: 130
    patience: 0
  SimGCL (all relations):
    l2: 0.001
    layers: 5
    contrast: 0.1
    temperature: 0.2
    side_weight: 0.03  # 0.01, 0.03, 0.1, 0.3, 1
    epochs: 38
    patience: 0
