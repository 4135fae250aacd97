extends: [restaurant.yaml, shared/sweep.yaml]
description: The length and restart of HeteLearn, on Restaurant & Consumer (Jiang et al., figure 2)
