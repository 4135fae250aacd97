# The methods of Jiang et al. as baselines for our claims, which are about nDCG@10.
# A grid point that the paper's variant also tries is computed once.
methods:
  User CF, tuned:
    <<: &tuned {select_by: ndcg@10, section: Tuned by nDCG@10}
    method: user_cf
    search: &neighbours {neighbours: [1, 10, 25, 50, 100, 200, 1000, 20000, 40000]}
  Item CF, tuned: {<<: *tuned, method: item_cf, search: *neighbours}
  NMF, tuned: {<<: *tuned, method: nmf, search: {factors: [1, 2, 5, 10, 20, 40, 80]}}
  LFM, tuned: {<<: *tuned, method: lfm, search: {factors: [2, 10, 40, 160, 640], l2: [0, 0.01, 0.2, 1]}}
  LFM by SVD, tuned: {<<: *tuned, method: lfm, solver: svd, search: {factors: [1, 2, 5, 10, 20, 40, 80]}}
  PPR, tuned: {<<: *tuned, method: ppr, search: {alpha: [0.01, 0.1, 0.3, 0.6, 0.8, 1.0]}}
  PathRank, tuned:
    <<: *tuned
    method: pathrank
    search: {w_restart: [0.01, 0.1, 0.3, 0.6], w_trans: [0, 0.05, 0.25, 0.4]}
  HeteRS, tuned: {<<: *tuned, method: heters, search: {slope: [1, 10, 100, 1000, 10000]}}
  HeteLearn, tuned:
    <<: *tuned
    method: hetelearn
    search: {steps: [1, 3, 5, 7], alpha: [0.1, 0.4, 0.8, 1.0]}
  HeteLearn, held out, tuned:
    <<: *tuned
    method: hetelearn
    positives: held_out
    draws: 30000
    search: {scale: [1, 100, 1000, 10000, 100000, 1000000]}
