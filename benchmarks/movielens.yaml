# The whole-process comparison with Cornac.
dataset: {name: ml-100k}
schema:
  nodes: {user: U, movie: M}
  relations:
    rated: {from: user, to: movie, file: u.data, columns: {from: 1, to: 2}}
task: {relation: rated}
split: {by: random, per: global, test: 0.2}
methods:
  Popularity: {method: popularity}
  Item kNN: {method: item_cf, neighbours: 50}
  NMF: {method: nmf, factors: 20}
metrics: [auc, precision@10, recall@10, ndcg@10]
