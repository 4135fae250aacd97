description: Last.fm artists with tags and friends, in IHGCL's split
extends: [shared/benchmark.yaml, shared/embeddings.yaml]
dataset: {name: ihgcl-lastfm}
schema:
  nodes: {user: U, artist: A, tag: T}
  relations:
    listened: {from: user, to: artist, file: [train.txt, test.txt], format: adjacency}
    # Users and artists have 1-based ids in these files, and 0-based ids in the split files.
    tag:
      from: artist
      to: tag
      file: artist_tag.dat
      columns: {from: {column: 1, offset: -1}, to: 2}
    friend:
      from: user
      to: user
      file: user_user(original).dat
      columns: {from: {column: 1, offset: -1}, to: {column: 2, offset: -1}}
      directed: false
task: listened
split: {by: files, train: train.txt, test: test.txt}
metrics: [recall@20, ndcg@20]
select_by: recall@20
# A method without a search was tuned beforehand on validation links. The comment beside each
# hyperparameter lists the values that were tried.
methods:
  RP3beta: {alpha: 1, beta: 0.2, neighbours: 300}  # 0.6 to 1.2; 0.1 to 0.4; 30 to all
  Item kNN: {neighbours: 1000, shrink: 3}  # 100 to 3000; 0 to 100
  Content kNN: {neighbours: 100, shrink: 3000}  # 30 to 300; 300 to 10000
  EASE: {search: {l2: [30, 100, 300]}}
  iALS: {factors: 32, confidence: 20, search: {l2: [10, 30, 100]}}
  PPR: {search: {alpha: [0.3, 0.5, 0.7]}}
  # These were tuned one hyperparameter at a time, and train for the best epoch count of that search.
  BPR:
    l2: 0.01  # 0.003, 0.01, 0.03
    epochs: 80
    patience: 0
  LightGCN:
    rate: 0.02
    l2: 0.001  # 0.0001, 0.001, 0.003
    layers: 3  # 2, 3, 4
    epochs: 150
    patience: 0
  SimGCL:
    l2: 0.001  # 0.001, 0.003
    layers: 3  # 2, 3, 4
    contrast: 0.03  # 0.01, 0.03, 0.1
    temperature: 0.3  # 0.2, 0.3, 0.5
    epochs: 44
    patience: 0
  LightGCN (all relations):
    rate: 0.02
    l2: 0.001
    layers: 3
    side_weight: 0.3  # 0.1, 0.3, 1
    epochs: 110
    patience: 0
  SimGCL (all relations):
    l2: 0.001
    layers: 3
    contrast: 0.03
    temperature: 0.3
    side_weight: 1  # 0.3, 1, 3
    epochs: 32
    patience: 0
