# Strong baselines that neither paper has, and this project's own method.
methods:
  Popularity: {method: popularity, section: &later Not in the paper}
  EASE:
    method: ease
    search: {l2: [0.01, 0.1, 1, 3, 10, 30, 100, 300, 1000, 3000, 30000]}
    select_by: ndcg@10
    section: *later
  RP3beta:
    method: rp3beta
    search: {alpha: [0, 0.3, 0.6, 1, 1.5], beta: [0, 0.15, 0.3, 0.5, 0.8, 1.2]}
    select_by: ndcg@10
    section: *later
  Content kNN:
    method: content_knn
    search: {neighbours: [10, 100, 1000], shrink: [0, 100, 10000]}
    select_by: ndcg@10
    section: *later
  iALS:
    method: ials
    factors: 64
    search: {l2: [0.3, 3, 10, 30, 100, 300], confidence: [0.5, 2, 8, 32, 128]}
    select_by: ndcg@10
    section: *later
    optional: true
  HeteBlend: {method: heteblend, section: *later}
