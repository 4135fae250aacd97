# The protocol and methods of Nandanwar et al., for recommending groups to users.
schema:
  nodes: {user: U, group: G, event: E, tag: T, venue: V}
  relations:
    user_group: {from: user, to: group, file: user_group.csv}
    user_tag: {from: user, to: tag, file: user_tag.csv}
    group_tag: {from: group, to: tag, file: group_tag.csv}
    group_event: {from: group, to: event, file: group_event.csv}
    user_event: {from: user, to: event, file: user_event.csv}
    event_venue: {from: event, to: venue, file: event_venue.csv}
  filters:
    passes:
      - {event: {group_event: 1}}   # attendance at events that have no group
      - {user: {user_event: 5}, group: {group_event: 5}, event: {user_event: 5}}
      - {event: {group_event: 1}}   # a dropped group's events are dropped too
task: {relation: user_group}
split:
  by: random
  per: query
  test: 0.2
  validation: 0.2
  min_links: 5
  implied: [UEG]   # attending a group's event leaks the membership
seeds: [0, 1, 2]
methods:
  RWR: {method: ppr, alpha: 0.85}
  NMF: {method: nmf, factors: 20}
  Uni-HeteRec: {method: uni_heterec}
  Learn-HeteRec: {method: learn_heterec}
  Div-HeteRec: {method: div_heterec}
  Popularity: {method: popularity, section: Not in the paper}
compare_to: Div-HeteRec
diversity_by: group_tag
metrics: [precision@1, precision@2, precision@3, precision@5, precision@10,
          recall@1, recall@2, recall@3, recall@5, recall@10,
          ndcg@1, ndcg@2, ndcg@3, ndcg@5, ndcg@10,
          auc, ild@10, coverage@10, gini@10, novelty@10]
