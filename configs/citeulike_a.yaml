description: CiteULike articles with tags and citations, and ten training links a user
extends: shared/benchmark.yaml
dataset: {name: citeulike-a}
schema:
  nodes: {user: U, article: A, tag: T}
  relations:
    saved: {from: user, to: article, file: [cf-train-10-users.dat, cf-test-10-users.dat], format: counted}
    tag: {from: article, to: tag, file: item-tag.dat, format: counted}
    citation: {from: article, to: article, file: citations.dat, format: counted, directed: false}
task: saved
split: {by: files, train: cf-train-10-users.dat, test: cf-test-10-users.dat}
metrics: [recall@50]
select_by: recall@50
# Tuned beforehand on validation links. The comments list the values that were tried.
methods:
  RP3beta: {alpha: 0.4, beta: 0.1}  # 0 to 1.2; 0 to 0.3; neighbours 30 to all
  Item kNN: {neighbours: 1000, shrink: 10}  # 100 to 3000; 3 to 100
  Content kNN: {neighbours: 1000, shrink: 1000}  # 100 to 3000; 30 to 1000
  EASE: {l2: 100}  # 30 to 300
  iALS: {factors: 128, l2: 100, confidence: 160}  # 64 to 256; 0.3 to 300; 10 to 320
  PPR: {alpha: 0.85}  # 0.5 to 0.95
