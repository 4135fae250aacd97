extends: hetrec_tags.yaml
description: Tags for movies on HetRec, with one cut in time, as Jiang et al. word it
split: {per: global}
methods:
  NMF, tuned: {search: &ranks {factors: [1, 2, 5, 10, 20, 40, 80, 160, 320]}}
  LFM by SVD, tuned: {search: *ranks}
