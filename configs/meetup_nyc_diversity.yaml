extends: [meetup_nyc.yaml, shared/diversity.yaml]
description: Accuracy against diversity, for groups in New York
