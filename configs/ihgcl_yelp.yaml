description: Yelp businesses with categories, cities and friends, in IHGCL's split
extends: shared/benchmark.yaml
dataset: {name: ihgcl-yelp}
schema:
  nodes: {user: U, business: B, category: C, city: Y, compliment: M}
  relations:
    reviewed: {from: user, to: business, file: [train.txt, test.txt], format: adjacency}
    # Users and businesses have 1-based ids in these files, and 0-based ids in the split files.
    category:
      from: business
      to: category
      file: business_category.dat
      columns: {from: {column: 1, offset: -1}, to: 2}
    city:
      from: business
      to: city
      file: business_city.dat
      columns: {from: {column: 1, offset: -1}, to: 2}
    compliment:
      from: user
      to: compliment
      file: user_compliment.dat
      columns: {from: {column: 1, offset: -1}, to: 2}
    friend:
      from: user
      to: user
      file: user_user.dat
      columns: {from: {column: 1, offset: -1}, to: {column: 2, offset: -1}}
      directed: false
task: reviewed
split: {by: files, train: train.txt, test: test.txt}
metrics: [recall@20, ndcg@20]
select_by: recall@20
# Tuned beforehand on validation links. The comments list the values that were tried.
methods:
  RP3beta: {alpha: 0.6, beta: 0.1, neighbours: 300}  # 0.2 to 1.2; 0 to 0.3; 30 to all
  Item kNN: {neighbours: 300, shrink: 1000}  # 100 to 3000; 30 to 3000
  Content kNN: {neighbours: 100, shrink: 100}  # 30 to 300; 30 to 1000
  EASE: {l2: 300}  # 100 to 1000
  iALS: {factors: 128, l2: 100, confidence: 10}  # 64 to 256; 30 to 300; 5 to 20
  PPR: {alpha: 0.7}  # 0.5 to 0.85
