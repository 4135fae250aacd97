# Figure 2 of Jiang et al.: the walk length against the continuation probability.
extends: no_methods.yaml
methods:
  HeteLearn: {method: hetelearn, sweep: {steps: [1, 3, 5, 7, 9], alpha: [0.4, 0.6, 0.8]}}
compare_to: HeteLearn (steps=3, alpha=0.8)
