description: Amazon books with knowledge-graph entities, in KGAT's split
extends: shared/benchmark.yaml
dataset: {name: kgat-amazon-book}
schema:
  nodes: {user: U, book: B, entity: {letter: E, includes: book}}
  relations:
    bought: {from: user, to: book, file: [train.txt, test.txt], format: adjacency}
    # JNSKR's matrix of books and entities. Its diagonal links each book to itself, and is dropped.
    kg: {from: book, to: entity, file: kg_feat.npz}
task: bought
split: {by: files, train: train.txt, test: test.txt}
metrics: [recall@20, ndcg@20]
select_by: recall@20
# Tuned beforehand on validation links. The comments list the values that were tried.
methods:
  RP3beta: {alpha: 0.4, beta: 0.2}  # 0.2 to 1.2; 0.1 to 0.3; neighbours 30 to all
  Item kNN: {neighbours: 100, shrink: 100}  # 30 to 300; 30 to 300
  Content kNN: {neighbours: 100, shrink: 300}  # 30 to 300; 100 to 1000
  EASE: {l2: 100}  # 50 to 300
  iALS: null
  PPR: null
