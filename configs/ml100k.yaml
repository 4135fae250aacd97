extends: [shared/jiang.yaml, shared/jiang_tuned.yaml, shared/later.yaml]
description: Movies for users on MovieLens-100k, by the protocol of Jiang et al.
dataset: {name: ml-100k}
schema:
  nodes:
    user: U
    movie: {letter: M, file: u.item, columns: {id: 1, name: 2}, encoding: latin-1}
    genre: G
    occupation: O
  relations:
    rated:
      from: user
      to: movie
      file: u.data
      columns: {from: 1, to: 2, value: 3, time: 4}
      keep: {at_least: mean}
    genre:
      from: movie
      to: genre
      file: u.item
      encoding: latin-1
      columns:
        from: 1
        to:
          flags: {Action: 7, Adventure: 8, Animation: 9, Children's: 10, Comedy: 11, Crime: 12,
                  Documentary: 13, Drama: 14, Fantasy: 15, Film-Noir: 16, Horror: 17, Musical: 18,
                  Mystery: 19, Romance: 20, Sci-Fi: 21, Thriller: 22, War: 23, Western: 24}
    occupation: {from: user, to: occupation, file: u.user, columns: {from: 1, to: 4}}
task: {relation: rated}
split: {by: time, per: query, test: 0.2}
select_by: ndcg@10
methods:
  UM: {method: path, path: UM}
  UMUM: {method: path, path: UMUM}
  UMGM: {method: path, path: UMGM}
  UOUM: {method: path, path: UOUM}
  PathRank: {method: pathrank, guides: UMU(20)M + UMUM(20)}
  HeteRS: {method: heters}
  HeteLearn: {method: hetelearn}
  LFM, tuned: {search: {factors: [10, 160, 640, 2560], l2: [0, 0.01, 0.05]}}
compare_to: HeteLearn
