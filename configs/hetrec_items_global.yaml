extends: hetrec_items.yaml
description: Movies for users on HetRec, with one cut in time, as Jiang et al. word it
split: {per: global}
