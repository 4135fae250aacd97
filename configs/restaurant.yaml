extends: [shared/jiang.yaml, shared/jiang_tuned.yaml, shared/later.yaml]
description: Restaurants for users, on the UCI Restaurant & Consumer data (Jiang et al., table 3)
dataset: {name: restaurant}
schema:
  nodes:
    user: U
    restaurant: R
    cuisine: C
    payment: {letter: P, ids: ignore_case}   # Visa and VISA
    parking: L
  relations:
    rated:
      from: user
      to: restaurant
      file: rating_final.csv
      columns: {from: userID, to: placeID, value: rating}
      keep: {at_least: 2}
    likes: {from: user, to: cuisine, file: usercuisine.csv, columns: {from: userID, to: Rcuisine}}
    pays: {from: user, to: payment, file: userpayment.csv, columns: {from: userID, to: Upayment}}
    serves: {from: restaurant, to: cuisine, file: chefmozcuisine.csv, columns: {from: placeID, to: Rcuisine}}
    accepts: {from: restaurant, to: payment, file: chefmozaccepts.csv, columns: {from: placeID, to: Rpayment}}
    parks: {from: restaurant, to: parking, file: chefmozparking.csv, columns: {from: placeID, to: parking_lot}}
task: {relation: rated}
split: {by: random, per: global, test: 0.5}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
# auc_empty_as_one is an interpretation fitted to the published results: see docs/papers.md.
metrics: [auc, auc_empty_as_one, precision@10, recall@10, ndcg@10]
methods:
  UR: {method: path, path: UR}
  UCR: {method: path, path: UCR}
  UPR: {method: path, path: UPR}
  URCR: {method: path, path: URCR}
  URUR: {method: path, path: URUR}
  URLR: {method: path, path: URLR}
  UCUR: {method: path, path: UCUR}
  URPR: {method: path, path: URPR}
  UPUR: {method: path, path: UPUR}
  PathRank: {method: pathrank, guides: URU(20)R + URUR(20)}
  HeteRS: {method: heters}
  HeteLearn: {method: hetelearn}
  PathRank, tuned: {search: {w_restart: [0.001, 0.01, 0.1, 0.3, 0.6]}}
  HeteLearn, held out, tuned: {search: {scale: [1, 100, 1000, 10000, 100000, 1000000, 10000000]}}
compare_to: HeteLearn
