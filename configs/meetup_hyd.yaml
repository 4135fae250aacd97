extends: shared/meetup.yaml
description: Groups for users in Hyderabad (Nandanwar et al., table 3)
# The authors' crawl is not available, so a synthetic network of its size replaces it.
# If you have the crawl, as six CSV files: --set dataset.dir=DIRECTORY
dataset:
  synthetic: {users: 117309, groups: 997, events: 32527, tags: 10520, venues: 2453, active_users: 14000, seed: 1}
seeds: [0]
