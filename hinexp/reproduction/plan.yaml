# The experiments that `hinexp reproduce` runs, and the claims that it tests.
experiments: [meetup_ca, meetup_nyc, meetup_ca_tags, meetup_nyc_tags,
              meetup_ca_diversity, meetup_nyc_diversity, meetup_ca_tags_diversity, meetup_nyc_tags_diversity,
              meetup_blr, meetup_hyd, meetup_blr_tags, meetup_hyd_tags,
              restaurant, restaurant_sweep, hetrec_tags, hetrec_tags_global,
              hetrec_items, hetrec_items_global, hetrec_items_sweep, hetrec_items_implicit, ml100k]

# How the pages name an experiment. The default is its config's name.
titles:
  meetup_ca: California groups
  meetup_nyc: New York groups
  meetup_ca_tags: California tags
  meetup_nyc_tags: New York tags
  meetup_ca_diversity: California groups
  meetup_nyc_diversity: New York groups
  meetup_ca_tags_diversity: California tags
  meetup_nyc_tags_diversity: New York tags
  restaurant: Restaurant
  restaurant_sweep: Restaurant
  hetrec_tags: HetRec tags, per-movie split
  hetrec_tags_global: HetRec tags
  hetrec_items: HetRec movies, per-user split
  hetrec_items_global: HetRec movies
  hetrec_items_sweep: HetRec movies
  hetrec_items_implicit: HetRec movies, implicit feedback
  ml100k: MovieLens-100k

# If the official file of the task's relation is missing, a file of this name is used if it exists.
substitutes:
  hetrec_items: &sample {file: ratings_38_users.dat, description: "the ratings of 38 of the 2,113 users"}
  hetrec_items_global: *sample
  hetrec_items_sweep: *sample
  hetrec_items_implicit: {file: user_movie_pairs.tsv, description: a list of nearly all the rated pairs}

# These differ from the stated protocol. They are shown with a paper's claims, and give no verdict.
other_protocols: [hetrec_tags, hetrec_items]

# Implemented from the short descriptions by Jiang et al., not from their own papers.
reconstructed_methods: [HeteRS, PathRank]

# The alternatives to our default interpretation of the restart in Nandanwar et al., by the value
# of `other_types`. Their method variants have labels that end in `suffix`.
restart_interpretations:
  no_restart: {suffix: ", one β", phrase: no restart in other node types}
  uniform: {suffix: ", uniform q", phrase: a uniform restart in other node types}

# The figures of each run that runs.md shows.
pictures:
  meetup_ca: [schema]
  meetup_ca_diversity: [diversity]
  meetup_nyc_diversity: [diversity]
  meetup_ca_tags_diversity: [diversity]
  meetup_nyc_tags_diversity: [diversity]
  restaurant: [critical_difference, schema]
  restaurant_sweep: [sweep]
  hetrec_tags_global: [critical_difference, schema]
  hetrec_items_global: [critical_difference, schema]
  hetrec_items_sweep: [sweep]

# The data and the main metric of each paper's claims.
claim_data:
  Nandanwar et al.: other crawls than theirs, in nDCG@10 unless noted
  Jiang et al.: their data, in AUC

# A claim says that one of `methods` is above all `baselines`, on each of `experiments`.
#   every               each of `methods` is, not just one
#   baselines           default: all methods except `non_baselines`, or else the paper's others
#   metric              default: the experiment's main metric
#   factor              above this multiple of each baseline
#   negated             the claim is that this is not shown
#   test                paired (default), friedman, stars, reinforcement or weight_transfer
#   depends_on_restart  it is also tested under each of `restart_interpretations`
claims:
  Nandanwar et al.:
    - text: Learning the weights helps
      methods: [Learn-HeteRec]
      baselines: [Uni-HeteRec]
      experiments: &meetup [meetup_ca, meetup_nyc, meetup_ca_tags, meetup_nyc_tags]
      depends_on_restart: true
    - text: Each task needs its own weights
      test: weight_transfer
      experiments: *meetup
    - text: Reinforcement helps on groups
      methods: [Div-HeteRec]
      baselines: [Learn-HeteRec]
      experiments: &groups [meetup_ca, meetup_nyc]
      depends_on_restart: true
    - text: Reinforcement hurts on tags
      methods: [Learn-HeteRec]
      baselines: [Div-HeteRec]
      experiments: &tags [meetup_ca_tags, meetup_nyc_tags]
      depends_on_restart: true
    # The paper says "fail". Its tables have these baselines below a quarter of Learn-HeteRec.
    - text: RWR and Uni-HeteRec fail on tags (below half of Learn-HeteRec)
      methods: [Learn-HeteRec]
      baselines: [RWR, Uni-HeteRec]
      factor: 2
      experiments: *tags
      depends_on_restart: true
    - text: NMF fails on tags (below half of Learn-HeteRec)
      methods: [Learn-HeteRec]
      baselines: [NMF]
      factor: 2
      experiments: *tags
      depends_on_restart: true
    - text: NMF is the worst on groups
      methods: [RWR, Uni-HeteRec, Learn-HeteRec, Div-HeteRec]
      every: true
      baselines: [NMF]
      experiments: *groups
      depends_on_restart: true
    - text: Uni-HeteRec is below RWR on groups
      note: The paper's own table 2 disagrees.
      methods: [RWR]
      baselines: [Uni-HeteRec]
      experiments: *groups
      depends_on_restart: true
    - text: Reinforcement makes a list more diverse
      note: The paper measures no diversity. We use ILD@10.
      methods: [Div-HeteRec]
      baselines: [Learn-HeteRec]
      metric: ild@10
      experiments: *meetup
      depends_on_restart: true
    - text: Reinforcement covers more of the catalogue
      note: Our question, in Coverage@10.
      methods: [Div-HeteRec]
      baselines: [Learn-HeteRec]
      metric: coverage@10
      experiments: *meetup
      depends_on_restart: true
    - text: A hybrid that tunes ρ uses reinforcement
      note: The paper's future work.
      test: reinforcement
      methods: [Hybrid]
      experiments: [meetup_ca_diversity, meetup_nyc_diversity,
                    meetup_ca_tags_diversity, meetup_nyc_tags_diversity]

  Jiang et al.:
    - text: HeteLearn beats all baselines
      methods: [HeteLearn]
      experiments: [restaurant, hetrec_tags_global, hetrec_tags, hetrec_items_global, hetrec_items]
    - text: HeteLearn's leads are as significant as the tables' stars say
      test: stars
      experiments: [restaurant, hetrec_tags_global, hetrec_tags, hetrec_items_global, hetrec_items]
    - text: HeteLearn is first in Friedman's test on Restaurant
      test: friedman
      methods: [HeteLearn]
      experiments: [restaurant]
    - text: HeteLearn is first in Friedman's test on movies, HeteRS aside
      test: friedman
      methods: [HeteLearn]
      baselines: [User CF, Item CF, NMF, LFM, "PPR (alpha=0.6)", "PPR (alpha=0.8)", "PPR (alpha=1.0)",
                  UM, UTM, UMCM, UTUM, UMDM, UMUM, UMAM, UMTM, UMGM, PathRank]
      experiments: &movies [hetrec_items_global, hetrec_items]
    - text: HeteLearn is first in Friedman's test on tags
      note: The text implies this without stating it.
      test: friedman
      methods: [HeteLearn]
      experiments: &hetrec_tags [hetrec_tags_global, hetrec_tags]
    - text: A walk of 3 or 5 steps is best
      methods: ["HeteLearn (steps=3, alpha=0.8)", "HeteLearn (steps=5, alpha=0.8)"]
      baselines: ["HeteLearn (steps=1, alpha=0.8)", "HeteLearn (steps=7, alpha=0.8)", "HeteLearn (steps=9, alpha=0.8)"]
      experiments: [restaurant_sweep, hetrec_items_sweep]
    - text: PageRank and PathRank beat every single path
      methods: ["PPR (alpha=0.6)", "PPR (alpha=0.8)", "PPR (alpha=1.0)", PathRank]
      every: true
      baselines: [UR, UCR, UPR, URCR, URUR, URLR, UCUR, URPR, UPUR,
                  UM, UTM, UMCM, UTUM, UMDM, UMUM, UMAM, UMTM, UMGM]
      experiments: &items [restaurant, hetrec_items_global, hetrec_items]
    - text: UPUR is the best path on Restaurant
      methods: [UPUR]
      baselines: [UR, UCR, UPR, URCR, URUR, URLR, UCUR, URPR]
      experiments: [restaurant]
    - text: UMGM is the best path on movies
      methods: [UMGM]
      baselines: [UM, UTM, UMCM, UTUM, UMDM, UMUM, UMAM, UMTM]
      experiments: *movies
    - text: Factorisation beats User CF and Item CF on Restaurant
      methods: [NMF, LFM]
      every: true
      baselines: &neighbourhood [User CF, Item CF]
      experiments: [restaurant]
    - text: HeteLearn and PathRank beat User CF and Item CF
      methods: [HeteLearn, PathRank]
      every: true
      baselines: *neighbourhood
      experiments: *items
    - text: Network methods beat co-occurrence methods on tags
      methods: &network ["PPR (alpha=0.6)", "PPR (alpha=0.8)", "PPR (alpha=1.0)", PathRank, HeteLearn]
      every: true
      baselines: &co_occurrence [User CF, Item CF, NMF, LFM]
      experiments: *hetrec_tags
    - text: Network methods also beat them in Friedman's test
      note: The text implies this without stating it.
      test: friedman
      methods: *network
      every: true
      baselines: *co_occurrence
      experiments: *hetrec_tags
    - text: Factorisation is not ahead of User CF and Item CF in Friedman's test on tags
      test: friedman
      negated: true
      methods: [NMF, LFM]
      baselines: *neighbourhood
      experiments: *hetrec_tags

  hinexp:
    - text: HeteBlend beats the papers' methods, tuned or not
      methods: [HeteBlend]
      non_baselines: &later [Popularity, EASE, RP3beta, Content kNN, iALS]
      metric: ndcg@10
      experiments: &top_k [meetup_ca, meetup_nyc, meetup_ca_tags, meetup_nyc_tags, restaurant,
                           hetrec_tags, hetrec_tags_global, hetrec_items_implicit, ml100k]
    - text: HeteBlend beats the later baselines
      methods: [HeteBlend]
      baselines: *later
      metric: ndcg@10
      experiments: *top_k
