extends: [shared/hetrec.yaml, shared/jiang.yaml, shared/jiang_tuned.yaml, shared/later.yaml]
description: Tags for movies, on HetRec 2011 MovieLens (Jiang et al., table 4)
schema:
  relations:
    tagged:
      columns: {value: tagWeight}
      keep: {at_least: mean}
      times:
        file: user_taggedmovies-timestamps.dat
        columns: {from: movieID, to: tagID, time: timestamp}
task: {relation: tagged}
# The temporal split per movie is an interpretation fitted to the published results: see docs/papers.md.
split: {by: time, per: query, test: 0.2}
methods:
  MT: {method: path, path: MT}
  MDMT: {method: path, path: MDMT}
  MTMT: {method: path, path: MTMT}
  MAMT: {method: path, path: MAMT}
  MCMT: {method: path, path: MCMT}
  MGMT: {method: path, path: MGMT}
  PathRank: {method: pathrank, guides: MTM(20)T + MTMT(20)}
  HeteRS: {method: heters}
  Content kNN: null  # tags have no side relation
  HeteLearn: {method: hetelearn}
  # Walks are slow here, so hyperparameters that barely affect validation nDCG@10 are not searched.
  PathRank, tuned: {search: {w_restart: null, w_trans: [0, 0.05, 0.25, 0.6, 0.9]}}
  HeteLearn, tuned: {search: {alpha: null}}
  LFM, tuned: null   # far below the walks with any hyperparameters
compare_to: HeteLearn
