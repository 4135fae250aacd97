extends: [shared/hetrec.yaml, shared/jiang.yaml, shared/later.yaml]
description: Movies for users on HetRec 2011 MovieLens, with a cut for each user (our reading of Jiang et al., table 3)
schema:
  nodes: {user: U}
  relations:
    rated:
      from: user
      to: movie
      file: user_ratedmovies-timestamps.dat
      columns: {from: userID, to: movieID, value: rating, time: timestamp}
      keep: {at_least: mean}
    uses:
      from: user
      to: tag
      file: user_taggedmovies-timestamps.dat
      # Each row also names a movie, so the rows of held-out ratings are removed.
      columns: {from: userID, to: tagID, time: timestamp, task_from: userID, task_to: movieID}
task: {relation: rated}
# The temporal split per user is our interpretation: see docs/papers.md.
split: {by: time, per: query, test: 0.2}
methods:
  UM: {method: path, path: UM}
  UTM: {method: path, path: UTM}
  UMCM: {method: path, path: UMCM}
  UTUM: {method: path, path: UTUM}
  UMDM: {method: path, path: UMDM}
  UMUM: {method: path, path: UMUM}
  UMAM: {method: path, path: UMAM}
  UMTM: {method: path, path: UMTM}
  UMGM: {method: path, path: UMGM}
  PathRank: {method: pathrank, guides: UMTM + UMU(20)M + UMUM(20)}
  HeteRS: {method: heters}
  HeteLearn: {method: hetelearn}
compare_to: HeteLearn
