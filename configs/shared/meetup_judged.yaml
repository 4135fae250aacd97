# The additional methods that the claims on the real Meetup crawls need.
extends: later.yaml
methods:
  # Nandanwar et al. leave open how the walk restarts in the types that the query does not name.
  Uni-HeteRec, one β:
    <<: &one_beta {other_types: no_restart, section: Other readings of the restart}
    method: uni_heterec
  Learn-HeteRec, one β: {<<: *one_beta, method: learn_heterec}
  Div-HeteRec, one β: {<<: *one_beta, method: div_heterec}
  Uni-HeteRec, uniform q:
    <<: &uniform {other_types: uniform, section: Other readings of the restart}
    method: uni_heterec
  Learn-HeteRec, uniform q: {<<: *uniform, method: learn_heterec}
  Div-HeteRec, uniform q: {<<: *uniform, method: div_heterec}

  # Their methods as baselines for our claims.
  RWR, tuned:
    <<: &tuned {select_by: ndcg@10, section: Tuned by nDCG@10}
    method: ppr
    search: {alpha: [0.01, 0.1, 0.2, 0.3, 0.45, 0.6, 0.7, 0.85]}
  NMF, tuned: {<<: *tuned, method: nmf, search: {factors: [1, 2, 3, 5, 10, 20, 40, 80]}}
  Learn-HeteRec, tuned: {<<: *tuned, method: learn_heterec, search: {slope: [0.1, 10, 100, 1000]}}
  iALS: {search: {l2: [30, 100, 300, 1000, 3000], confidence: [32, 128, 512, 2048]}}
