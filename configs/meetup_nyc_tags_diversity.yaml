extends: [meetup_nyc_tags.yaml, shared/diversity.yaml]
description: Accuracy against diversity, for tags in New York
methods:
  MMR: {relation: user_tag}
