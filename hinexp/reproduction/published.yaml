# The results as the papers print them. They are for comparison only: no method reads them.
#   experiment      the config with the table's data and the protocol as the paper states it
#   other_crawls    configs on other crawls of the same site, which give a verdict without it
#   other_data      configs on other data sets, which are compared by method order only
#   interpretation  our alternative to the stated protocol: another config or another metric
#   metrics         the columns; the last one decides the verdict
#   star_levels     the level at which the best method is printed as significantly ahead
tables:
  - title: "Nandanwar et al., table 2: groups in Bangalore"
    task: groups
    crawl: Bangalore
    experiment: meetup_blr
    other_crawls: [meetup_ca, meetup_nyc]
    metrics: &top_k [precision@1, precision@2, precision@3, precision@5, precision@10,
                recall@1, recall@2, recall@3, recall@5, recall@10,
                ndcg@1, ndcg@2, ndcg@3, ndcg@5, ndcg@10]
    rows:
      RWR: [.1195, .1064, .0958, .0819, .0635, .0656, .1172, .1561, .2186, .3352, .1195, .1323, .1461, .1698, .2104]
      NMF: [.0054, .0040, .0043, .0076, .0065, .0018, .0024, .0050, .0170, .0279, .0320, .0382, .0439, .0528, .0679]
      Uni-HeteRec: [.1150, .1120, .1045, .0854, .0651, .0634, .1238, .1745, .2376, .3516, .1150, .1366, .1562, .1797, .2196]
      Learn-HeteRec: [.1544, .1295, .1156, .0945, .0698, .0895, .1469, .1883, .2511, .3656, .1544, .1656, .1806, .2034, .2426]
      Div-HeteRec: [.1600, .1317, .1177, .0956, .0713, .0906, .1471, .1941, .2601, .3767, .1600, .1676, .1843, .2085, .2494]
  - title: "Nandanwar et al., table 3: groups in Hyderabad"
    task: groups
    crawl: Hyderabad
    experiment: meetup_hyd
    other_crawls: [meetup_ca, meetup_nyc]
    metrics: *top_k
    rows:
      RWR: [.1810, .1392, .1199, .0973, .0724, .1188, .1838, .2304, .2987, .4121, .1810, .1931, .2101, .2375, .2792]
      NMF: [.0018, .0009, .0015, .0046, .0046, .0010, .0010, .0029, .0148, .0244, .0443, .0510, .0615, .0749, .0903]
      Uni-HeteRec: [.1582, .1240, .1027, .0835, .0613, .1057, .1630, .2014, .2621, .3696, .1582, .1710, .1838, .2080, .2480]
      Learn-HeteRec: [.1791, .1484, .1265, .1021, .0729, .1197, .1943, .2450, .3100, .4141, .1791, .2012, .2200, .2510, .2942]
      Div-HeteRec: [.2031, .1588, .1301, .1024, .0737, .1345, .2039, .2465, .3134, .4270, .2031, .2166, .2302, .2560, .2969]
  - title: "Nandanwar et al., table 4: tags in Bangalore"
    task: tags
    crawl: Bangalore
    experiment: meetup_blr_tags
    other_crawls: [meetup_ca_tags, meetup_nyc_tags]
    metrics: *top_k
    rows:
      RWR: [.0046, .0046, .0046, .0037, .0046, .0023, .0046, .0069, .0084, .0276, .0046, .0046, .0060, .0069, .0136]
      NMF: [.0046, .0023, .0015, .0065, .0119, .0023, .0023, .0023, .0169, .0729, .0184, .0166, .0159, .0196, .0264]
      Uni-HeteRec: [.0092, .0092, .0168, .0147, .0143, .0069, .0099, .0322, .0445, .0852, .0092, .0110, .0223, .0283, .0434]
      Learn-HeteRec: [.1244, .1037, .0875, .0654, .0484, .0883, .1329, .1651, .1997, .2887, .1244, .1349, .1481, .1648, .1976]
      Div-HeteRec: [.0552, .0483, .0399, .0350, .0253, .0399, .0637, .0791, .1059, .1444, .0553, .0629, .0693, .0829, .0981]
  - title: "Nandanwar et al., table 5: tags in Hyderabad"
    task: tags
    crawl: Hyderabad
    experiment: meetup_hyd_tags
    other_crawls: [meetup_ca_tags, meetup_nyc_tags]
    metrics: *top_k
    rows:
      RWR: [.0000, .0000, .0034, .0031, .0015, .0000, .0000, .0077, .0098, .0098, .0000, .0000, .0041, .0052, .0052]
      NMF: [.0000, .0000, .0000, .0000, .0018, .0000, .0000, .0000, .0000, .0077, .0128, .0095, .0122, .0154, .0207]
      Uni-HeteRec: [.0383, .0255, .0204, .0174, .0120, .0239, .0289, .0341, .0443, .0643, .0383, .0344, .0343, .0397, .0469]
      Learn-HeteRec: [.2071, .1483, .1159, .0879, .0590, .1189, .1670, .1994, .2570, .3341, .2071, .1858, .1922, .2187, .2479]
      Div-HeteRec: [.1176, .0805, .0605, .0485, .0322, .0635, .0886, .9846, .1343, .1777, .1176, .1013, .0994, .1164, .1332]
    misprints: [[Div-HeteRec, recall@3]]
  - title: "Jiang et al., table 3: Restaurant & Consumer"
    experiment: restaurant
    interpretation:
      title: Fitted AUC
      phrase: AUC 1 for users without a test link, a rule that we chose to match the table
      experiment: restaurant
      metric: auc_empty_as_one
      note: >-
        The path UR gives every candidate the same score, so its AUC is 0.5. The paper prints
        0.6571. Counting a user without a test link as AUC 1 explains that. We fitted this
        definition to the table, so its match confirms nothing.
    star_levels: {default: 0.01}
    metrics: [auc]
    rows:
      User CF: [.7241]
      Item CF: [.7241]
      NMF: [.8953]
      LFM: [.9147]
      PPR (alpha=0.6): [.8932]
      PPR (alpha=0.8): [.9080]
      PPR (alpha=1.0): [.9139]
      UR: [.6571]
      UCR: [.6662]
      UPR: [.7941]
      URCR: [.6745]
      URUR: [.7242]
      URLR: [.7563]
      UCUR: [.8202]
      URPR: [.8238]
      UPUR: [.8684]
      PathRank: [.9164]
      HeteRS: [.9154]
      HeteLearn: [.9396]
  - title: "Jiang et al., table 3: HetRec movies"
    experiment: hetrec_items_global
    other_data: [hetrec_items_implicit, ml100k]
    interpretation:
      title: Per-user split
      phrase: a per-user temporal split, which the paper does not describe
      experiment: hetrec_items
      note: >-
        The paper describes one global temporal split. The per-user split is our interpretation,
        by analogy with the one that fits its table 4.
    star_levels: {default: 0.01, HeteRS: 0.05}
    metrics: [auc]
    rows:
      User CF: [.7004]
      Item CF: [.7190]
      NMF: [.6528]
      LFM: [.6587]
      PPR (alpha=0.6): [.7551]
      PPR (alpha=0.8): [.7462]
      PPR (alpha=1.0): [.7163]
      UM: [.5212]
      UTM: [.5098]
      UMCM: [.5110]
      UTUM: [.5600]
      UMDM: [.6107]
      UMUM: [.6525]
      UMAM: [.6619]
      UMTM: [.6648]
      UMGM: [.6865]
      PathRank: [.7127]
      HeteRS: [.8152]
      HeteLearn: [.8217]
  - title: "Jiang et al., table 4: HetRec tags"
    experiment: hetrec_tags_global
    interpretation:
      title: Fitted split
      phrase: a temporal split of each movie's links, which we chose to match the table
      experiment: hetrec_tags
      note: >-
        The paper describes one global temporal split. A per-movie split comes much closer to its
        table. We chose it as the closest of seven interpretations, so its match confirms nothing.
    star_levels: {default: 0.01}
    metrics: [auc]
    rows:
      User CF: [.7128]
      Item CF: [.7115]
      NMF: [.8195]
      LFM: [.8180]
      PPR (alpha=0.6): [.8924]
      PPR (alpha=0.8): [.8908]
      PPR (alpha=1.0): [.8423]
      MT: [.5149]
      MDMT: [.5715]
      MTMT: [.7188]
      MAMT: [.7229]
      MCMT: [.8063]
      MGMT: [.8668]
      PathRank: [.8902]
      HeteRS: [.8029]
      HeteLearn: [.9017]

crawls:   # Nandanwar et al., table 1
  Bangalore: {user: 179415, group: 2304, event: 36525, tag: 14939, venue: 4213}
  Hyderabad: {user: 117309, group: 997, event: 32527, tag: 10520, venue: 2453}

# Each row has the published value and an expression for ours: a node type, or a relation's
# `pairs`, `source` ids or `target` ids as read. `per` divides the pairs by such a count.
statistics:
  - title: "Jiang et al., table 1: Restaurant & Consumer"
    experiment: restaurant
    rows:
      Users: [138, user]
      Restaurants: [934, restaurant]
      Parking lots: [7, parking]
      Payments: [11, payment]
      Cuisines (of restaurants): [59, serves target]
      Ratings: [1161, rated pairs]
      Payments per restaurant: [2.14, accepts per source]
      Payments per user: [1.33, pays per source]
      Cuisines per restaurant: [1.19, serves per source]
      Cuisines per user: [2.39, likes per source]
      Ratings per restaurant: [8.93, rated per target]
      Ratings per user: [8.41, rated per source]
  - title: "Jiang et al., table 2: HetRec 2011 MovieLens"
    experiment: hetrec_items_implicit
    rows:
      Users: [2113, user]
      Movies: [10197, movie]
      Genres: [20, genre]
      Directors: [4060, director]
      Actors: [95321, actor]
      Countries (the paper counts the empty one): [72, country]
      Tags: [13222, tag]
      Ratings: [855598, rated pairs]
      Genres per movie: [2.04, genre per source]
      Directors per movie: [1.0, director per source]
      Actors per movie: [22.778, actor per source]
      Countries per movie: [1.0, country per source]
      Tags per movie: [8.117, uses per task_to]
      Tags per user: [22.696, uses per source]
      Ratings per movie: [84.637, rated per target]
      Ratings per user: [404.921, rated per source]

errata:
  Nandanwar et al., section 5.2: >-
    The dimensions of the printed derivative do not match. Our gradient comes from an adjoint
    solve, and is tested against finite differences.
  Nandanwar et al., section 6.4: >-
    The text has Uni-HeteRec below RWR on groups. Table 2 has it above RWR in 12 of 15 columns.
  Nandanwar et al., tables 2 to 5: >-
    NMF's Precision@1 differs from its nDCG@1. With binary relevance the two are equal.
  Nandanwar et al., table 5: >-
    Div-HeteRec's Recall@3 is .9846, between .0886 and .1343. Recall cannot fall as k grows, so we
    leave the cell out.
  Jiang et al., section 5.4.2: >-
    The text has PathRank above all collaborative filtering. Table 3 has it at .7127 on HetRec,
    below Item CF's .7190.
  Jiang et al., section 5.5.2: >-
    The text has the network methods above the co-occurrence methods. Table 4 has HeteRS at .8029,
    below NMF and LFM. We test the claim without HeteRS.
  Jiang et al., tables 3 and 4: >-
    The one-step paths UR, UM and MT score every candidate 0, so their AUC is 0.5. The tables have
    .6571, .5212 and .5149.
