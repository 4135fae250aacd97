extends: [meetup_hyd.yaml, shared/meetup_tags.yaml]
description: Tags for groups in Hyderabad (Nandanwar et al., table 5)
