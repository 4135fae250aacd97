extends: [hetrec_items_global.yaml, shared/sweep.yaml]
description: The length and restart of HeteLearn, on HetRec movies (Jiang et al., figure 2)
methods:
  HeteLearn: {rate: 8}   # the same weights as with the paper's 0.5, in a tenth of the draws
