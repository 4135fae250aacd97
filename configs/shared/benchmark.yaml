# The methods of the leaderboard. Each benchmark sets the baselines' hyperparameters or grids.
seeds: [0, 1, 2]
methods:
  Popularity: {method: popularity}
  RP3beta: {method: rp3beta}
  Item kNN: {method: item_cf}
  Content kNN: {method: content_knn}
  EASE: {method: ease}
  iALS: {method: ials, optional: true}
  PPR: {method: ppr}
  HeteBlend: {method: heteblend}
