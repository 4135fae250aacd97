# The embedding methods of the leaderboard, with default hyperparameters. A benchmark that extends
# this file sets tuned values; `hinexp leaderboard --slow` adds them to the other methods.
methods:
  BPR: {method: bpr}
  LightGCN: {method: lightgcn}
  SimGCL: {method: simgcl}
  LightGCN (all relations): {method: lightgcn, relations: all}
  SimGCL (all relations): {method: simgcl, relations: all}
