extends: [meetup_ca_tags.yaml, shared/diversity.yaml]
description: Accuracy against diversity, for tags in California
methods:
  MMR: {relation: user_tag}
