extends: shared/meetup.yaml
description: Groups for users in Bangalore (Nandanwar et al., table 2)
# The authors' crawl is not available, so a synthetic network of its size replaces it.
# If you have the crawl, as six CSV files: --set dataset.dir=DIRECTORY
dataset:
  synthetic: {users: 179415, groups: 2304, events: 36525, tags: 14939, venues: 4213, active_users: 15000}
seeds: [0]
