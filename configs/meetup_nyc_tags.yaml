extends: [meetup_nyc.yaml, shared/meetup_tags.yaml]
description: Tags for groups, on a Meetup crawl that appears to be of New York
methods:
  RWR, tuned: {search: {alpha: [0.001, 0.01, 0.1, 0.2, 0.3, 0.45, 0.6, 0.7, 0.85]}}
  iALS: {search: {confidence: [32, 128, 512, 2048, 8192]}}
