extends: [meetup_ca.yaml, shared/diversity.yaml]
description: Accuracy against diversity, for groups in California
