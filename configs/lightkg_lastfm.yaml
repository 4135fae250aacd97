description: Last.fm artists with a knowledge graph, in LightKG's split
extends: [shared/benchmark.yaml, shared/embeddings.yaml]
dataset: {name: lightkg-lastfm}
schema:
  nodes:
    user: U
    artist: A
    entity:
      letter: E
      includes: {type: artist, file: lastfm.link, columns: {from: item_id, to: entity_id}}
  relations:
    listened:
      from: user
      to: artist
      file: [lastfm.train.inter, lastfm.valid.inter, lastfm.test.inter]
      columns: {from: user_id, to: item_id}
    kg: {from: entity, to: entity, file: lastfm.kg, columns: {from: head_id, type: relation_id, to: tail_id}}
task: listened
split:
  by: files
  train: lastfm.train.inter
  validation: lastfm.valid.inter
  test: lastfm.test.inter
  after_search: mask
metrics: [recall@10, mrr@10]
select_by: recall@10
# A method without a search was tuned beforehand on validation links. The comment beside each
# hyperparameter lists the values that were tried.
methods:
  RP3beta: {alpha: 0.6, beta: 0.3, neighbours: 300}  # 0.4 to 1.2; 0.1 to 0.4; 30 to all
  Item kNN: {neighbours: 1000, shrink: 10}  # 100 to 10000; 3 to 100
  Content kNN: {neighbours: 300, shrink: 10000}  # 100 to 1000; 30 to 10000
  EASE: {search: {l2: [10, 30, 100]}}
  iALS: {factors: 256, confidence: 10, search: {l2: [10, 30, 100]}}
  PPR: {search: {alpha: [0.1, 0.02, 0.3, 0.5]}}  # flat up to 0.1, and the first of a tie wins
  # These were tuned one hyperparameter at a time, and train for the best epoch count of that search.
  BPR:
    l2: 0.03  # 0.01, 0.03, 0.1
    epochs: 80
    patience: 0
  LightGCN:
    rate: 0.02
    l2: 0.003  # 0.001, 0.003, 0.01
    layers: 2  # 1, 2, 3, 4
    epochs: 80
    patience: 0
  SimGCL:
    l2: 0.001  # 0.001, 0.003
    layers: 3  # 2, 3, 4
    contrast: 0.03  # 0.01, 0.03, 0.1
    temperature: 0.2  # 0.1, 0.2, 0.3
    epochs: 10
    patience: 0
  LightGCN (all relations):
    rate: 0.02
    l2: 0.003
    layers: 2
    side_weight: 0.3  # 0.1, 0.3, 1
    epochs: 50
    patience: 0
  SimGCL (all relations):
    l2: 0.001
    layers: 3
    contrast: 0.03
    temperature: 0.2
    side_weight: 0.03  # 0.01, 0.03, 0.1, 0.3, 1
    epochs: 10
    patience: 0
