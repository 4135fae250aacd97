extends: [meetup_ca.yaml, shared/meetup_tags.yaml]
description: Tags for groups, on the Meetup crawl of California by Pham et al.
methods:
  Learn-HeteRec, tuned: {search: {slope: [0.1, 10, 100, 1000, 10000]}}
