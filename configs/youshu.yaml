description: Youshu book lists (bundles), with the books of users and lists
extends: [shared/benchmark.yaml, shared/embeddings.yaml]
dataset: {name: youshu}
schema:
  nodes: {user: U, bundle: B, item: I}
  relations:
    chose:
      from: user
      to: bundle
      file: [user_bundle_train.txt, user_bundle_tune.txt, user_bundle_test.txt]
      columns: {from: 1, to: 2}
    read: {from: user, to: item, file: user_item.txt, columns: {from: 1, to: 2}}
    holds: {from: bundle, to: item, file: bundle_item.txt, columns: {from: 1, to: 2}}
task: chose
split:
  by: files
  train: user_bundle_train.txt
  validation: user_bundle_tune.txt
  test: user_bundle_test.txt
  after_search: rank
metrics: [recall@20, ndcg@20]
select_by: recall@20
# A method without a search was tuned beforehand on validation links. The comment beside each
# hyperparameter lists the values that were tried.
methods:
  RP3beta: {alpha: 0.6, beta: 0.1}  # 0.2 to 1.2; 0 to 0.3; neighbours 30 to all
  Item kNN: {neighbours: 100, shrink: 100}  # 30 to 1000; 30 to 300
  Content kNN: {neighbours: 100, shrink: 10000}  # 30 to 300; 30 to 10000
  EASE: {search: {l2: [100, 300, 1000, 3000]}}
  iALS: {factors: 128, confidence: 20, search: {l2: [30, 100, 300]}}
  PPR: {search: {alpha: [0.85, 0.95, 0.98]}}
  # These were tuned one hyperparameter at a time, and train for the best epoch count of that search.
  BPR:
    l2: 0.03  # 0.01, 0.03, 0.1
    epochs: 90
    patience: 0
  LightGCN:
    rate: 0.02
    l2: 0.003  # 0.001, 0.003, 0.01
    layers: 4  # 3, 4, 5
    epochs: 60
    patience: 0
  SimGCL:
    l2: 0.001  # 0.001, 0.003
    layers: 3  # 2, 3, 4
    contrast: 0.003  # 0.003, 0.01, 0.03, 0.1
    temperature: 0.3  # 0.2, 0.3, 0.5
    epochs: 16
    patience: 0
  LightGCN (all relations):
    rate: 0.02
    l2: 0.003
    layers: 4
    side_weight: 0.1  # 0.1, 0.3, 1
    epochs: 80
    patience: 0
  SimGCL (all relations):
    l2: 0.001
    layers: 3
    contrast: 0.003
    temperature: 0.3
    side_weight: 0.1  # 0.03, 0.1, 0.3, 1
    epochs: 16
    patience: 0
