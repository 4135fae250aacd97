extends: [hetrec_items.yaml, shared/jiang_tuned.yaml]
description: Movies for users on HetRec 2011 MovieLens, with every rating as a link and a random split
schema:
  relations:
    rated: {columns: {value: null, time: null}, keep: null}
split: {by: random}
select_by: ndcg@10
methods:
  # These are slow here, and on validation links well below the factorisations.
  LFM, tuned: null
  PathRank, tuned: null
  HeteRS, tuned: null
  HeteLearn, tuned: null
  HeteLearn, held out, tuned: null
  iALS: {search: {l2: [3, 10, 30, 100], confidence: [0.5, 2, 8, 32]}}
